import { copyFile, readdir, readFile } from "node:fs/promises"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, test } from "vitest"
import { mixedChain, plainChain } from "./chains.js"
import { createProject, fixtures, type Diagnostic } from "./compiler.js"

let project: Awaited<ReturnType<typeof createProject>>
beforeAll(async () => {
  project = await createProject()
}, 60_000)
afterAll(() => project.remove())

/** In fixtures/wrong, `// error: words` says that the next line has one error, and that it has those words. */
async function expectedErrors() {
  const errors = []
  for (const name of (await readdir(join(fixtures, "wrong"))).toSorted()) {
    const lines = (await readFile(join(fixtures, "wrong", name), "utf8")).split("\n")
    for (const [index, line] of lines.entries()) {
      const words = /\/\/ error: (.+)/.exec(line)?.[1]
      if (words) errors.push({ file: `wrong/${name}`, line: index + 2, words })
    }
  }
  return errors.map(({ words, ...place }) => ({ ...place, text: expect.stringContaining(words) }))
}

const within = (folder: string, errors: Diagnostic[]) => errors.filter(({ file }) => file.startsWith(folder))

describe.each(["7", "5.9"] as const)("TypeScript %s", (version) => {
  describe.each([true, false])("exactOptionalPropertyTypes: %s", (exactOptionalPropertyTypes) => {
    let errors: Diagnostic[]
    beforeAll(async () => {
      errors = (await project.check(version, ["right", "wrong"], { exactOptionalPropertyTypes })).errors
    }, 120_000)

    test("infers exact types through every keyword", () => {
      expect(errors.filter((error) => !within("wrong/", errors).includes(error))).toEqual([])
    })

    test("tells each mistake once, in a sentence, on the line at fault", async () => {
      expect(within("wrong/", errors)).toEqual(await expectedErrors())
    })
  })

  test("checks 210 mixed links, with overwritten keys and blocks five deep", { timeout: 180_000 }, async () => {
    await project.write("fixed.ts", mixedChain(15, `tx<{ seed: number }>("mixed")`))
    await project.write("inferred.ts", mixedChain(15, `tx("mixed")`))
    expect((await project.check(version, ["fixed.ts", "inferred.ts"])).errors).toEqual([])
  })

  test("checks 50 steps and their actions in under 300,000 instantiations", async () => {
    await project.write("plain.ts", plainChain(50))
    const { errors, instantiations } = await project.check(version, ["plain.ts"])
    expect(errors).toEqual([])
    expect(instantiations).toBeLessThan(300_000)
  })

  test("finds a mistake among 50 steps at no greater cost", async () => {
    await project.write("mistaken.ts", plainChain(50, 25))
    const { errors, instantiations } = await project.check(version, ["mistaken.ts"])
    expect(errors.map(({ text }) => text)).toEqual([expect.stringContaining("Step 'a25' needs 'absent'")])
    expect(instantiations).toBeLessThan(300_000)
  })

  test("lets a library emit declarations that keep its flows exact", async () => {
    const outDir = `emitted-${version}`
    const emit = { noEmit: false, declaration: true, emitDeclarationOnly: true, rootDir: ".", outDir }
    expect((await project.check(version, ["library.ts"], emit)).errors).toEqual([])

    // A declaration prints a type as a hover does.
    const declarations = await readFile(join(project.dir, outDir, "library.d.ts"), "utf8")
    expect(declarations).not.toMatch(/\bany\b|node_modules|\} & \{/)

    for (const file of ["application.ts", "exact.ts"])
      await copyFile(join(fixtures, file), join(project.dir, outDir, file))
    expect((await project.check(version, [`${outDir}/*`])).errors).toEqual([])
  })
})
