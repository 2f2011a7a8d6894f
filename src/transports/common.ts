import { loaderFor } from "../stores/peers.js"
import { TransportRefused } from "../wire/transport.js"

/** Before a message whose receiver rejected comes again. */
export const PAUSE_MILLIS = 500

/** For a broker to confirm a message. */
export const CONFIRM_MILLIS = 15_000

export const REASON_HEADER = "txgen-reason"

/** Headers have little room. */
export const shortened = (reason: string): string => reason.slice(0, 1000)

export const deadLettersOf = (name: string): string => `${name}.dead`

export const closedError = (): Error => new Error("The transport is closed.")

export const loadDriver: ReturnType<typeof loaderFor> = loaderFor("transport", TransportRefused)
