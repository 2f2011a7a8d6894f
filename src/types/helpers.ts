/** `T[K]` for a `T` with no constraint. The model's helpers have none, since checking them costs time at every link. */
export type Get<T, K> = T[K & keyof T]

export type IsAny<T> = 0 extends 1 & T ? true : false

/** Whether two types are identical, which is stricter than being assignable both ways. */
export type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false

/** Whether two types are one declaration: a union keeps look-alike classes apart, and then differs from each. */
export type SameDeclaration<A, B> = Same<A | B, A> extends true ? Same<A | B, B> : false

export type IsUnion<T, All = T> = [T] extends [never]
  ? false
  : (T extends unknown ? Same<T, All> : never) extends true
    ? false
    : true

/** One member of a union, by which to fold over it. */
export type OneOf<Union> = (Union extends unknown ? (pick: () => Union) => void : never) extends (
  pick: infer All,
) => void
  ? All extends () => infer Member
    ? Member
    : never
  : never

export type Others<Union, Member> = Union extends unknown ? (Same<Union, Member> extends true ? never : Union) : never

/** `First`, unless it is `never`. */
export type Or<First, Second> = [First] extends [never] ? Second : First

/** Being a conditional type, this leaves no alias behind, so a hover shows the object itself. */
export type Flat<T> = T extends unknown ? { [K in keyof T]: T[K] } : never

/**
 * The type of whatever follows a compile error, or comes from an `any` of the user's. Nothing else lets the rest of
 * a chain pass without more errors.
 */
export type Unchecked = any

/** A call's result, from whose annotation nothing is inferred. `NoInfer` would do the same, but stay in hovers. */
export type Result<T> = [T] extends [infer Same] ? Same : never
