export class Declined extends Error {
  readonly _tag = "Declined"
}

export class Fatal extends Error {
  readonly _tag = "Fatal"
}

export class Skip extends Error {
  readonly _tag = "Skip"
}

export class Stop extends Error {
  readonly _tag = "Stop"
}

/** The errors that every fake action declares. */
export const declared = [Declined, Fatal, Skip, Stop]

export const withCode = (code) => Object.assign(new Error(code), { code })

export const connectionReset = () => withCode("ECONNRESET")
