import { visible } from "../../diagram/text.js"
import { UNITS } from "../../diagram/words.js"

export { visible }

/** For a message, whose lines may stay. */
export const visibleLines = (text: string): string => text.split(/\r?\n/).map(visible).join("\n")

/** For a message that has only one line. */
export const visibleLine = (text: string): string => visible(text.replace(/\r?\n/g, " "))

export const numeral = (count: number): string => count.toLocaleString("en")

export function lengthOf(millis: number): string {
  const [unit, size] = UNITS.find(([, least]) => millis >= least) ?? ["ms", 1]
  const amount = Math.max(0, millis / size)
  return `${amount < 10 ? Math.floor(amount * 10) / 10 : Math.floor(amount)} ${unit}`
}

export function ageOf(time: string): string {
  const millis = Date.now() - Date.parse(time)
  return millis < 5_000 ? "just now" : `${lengthOf(millis).replace(/\.\d/, "")} ago`
}

const clock = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
})
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" })

export const clockOf = (millis: number): string => clock.format(millis)

export const dayOf = (millis: number): string => calendar.format(millis)

/** Names the day only if it is not that of `now`. A pause can outlast what a `Date` holds. */
export function momentOf(millis: number, now: number): string {
  if (Number.isNaN(new Date(millis).getTime())) return "never"
  return dayOf(millis) === dayOf(now) ? clockOf(millis) : `${dayOf(millis)}, ${clockOf(millis)}`
}
