/** Turns calls for one item into calls for many. An item waits only for the call before it. */
export function batched<Item, Answer>(
  limit: number,
  call: (items: Item[]) => Promise<Answer>,
): (item: Item) => Promise<Answer> {
  let open: { readonly items: Item[]; readonly answer: Promise<Answer> } | undefined
  let last: Promise<unknown> = Promise.resolve()
  return (item) => {
    if (open === undefined || open.items.length >= limit) {
      const items: Item[] = []
      const start = (): Promise<Answer> => {
        if (open?.items === items) open = undefined
        return call(items)
      }
      open = { items, answer: last.then(start, start) }
      last = open.answer
    }
    open.items.push(item)
    return open.answer
  }
}
