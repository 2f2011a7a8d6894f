type Refusal = new (message: string, options: ErrorOptions) => Error

/** Gives a function that waits for the import of an optional peer, and says how to install one that is missing. */
export const loaderFor =
  (subject: string, Refused: Refusal) =>
  <Driver>(name: string, loading: Promise<Driver>): Promise<Driver> =>
    loading.catch((cause: unknown) => {
      const message = `This ${subject} needs the package "${name}", which did not load. Run: npm install ${name}`
      throw new Refused(message, { cause })
    })
