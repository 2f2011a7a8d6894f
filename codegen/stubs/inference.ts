import { dirname } from "node:path"
import { ts } from "ts-morph"
import type { Field } from "../write/fields.js"
import { type Demand, demandsAt, demandsOf, type Draft, mapperOf, readsAt } from "./demands.js"
import { counterpart, inserted, type Insertion } from "./edits.js"
import { type Giver, Givers } from "./givers.js"
import type { Homes } from "./homes.js"
import { Names } from "./names.js"
import { Printer } from "./printer.js"
import { Probes } from "./probes.js"
import { filledKeys, isVague, type Key, keysOf, sharedKeys } from "./shapes.js"
import type { Site } from "./sites.js"
import type { Sketch } from "./sketch.js"
import type { Stub } from "./stub.js"
import { descendants } from "./syntax.js"
import { membersIn, type Use, weakest } from "./weakest.js"
import type { Workspace } from "./workspace.js"

/** A warning at a node of a sketch. */
export interface Remark {
  readonly node: ts.Node
  readonly message: string
}

interface Reading extends Draft {
  readonly sketch: Sketch
  readonly names: Names
}

/**
 * Works out what the stubs need and give. In memory they start with neither, which fits every place and keeps each
 * chain's type whole. What they give grows until no place lacks a key; only then are their needs read.
 */
export class Inference {
  readonly remarks: Remark[] = []
  /** The types that a remark is about already. */
  readonly #unnamed = new Set<string>()

  constructor(
    private readonly workspace: Workspace,
    private readonly homes: Homes,
  ) {}

  run(imports: ReadonlyMap<Sketch, readonly Insertion[]>): void {
    const drafts = [...imports].map(([sketch, added]) => {
      const probes = new Probes(sketch.sites, sketch.chains)
      const insertions = [...added, ...probes.insertions]
      this.workspace.put(sketch.path, inserted(sketch.source.text, insertions))
      return { sketch, probes, insertions }
    })
    const given = (): number => this.homes.stubs.reduce((count, { gives }) => count + gives.size, 0)
    for (;;) {
      for (const stub of this.homes.stubs) this.workspace.put(stub.path, stub.render())
      const readings = drafts.map(({ sketch, probes, insertions }) => this.#read(sketch, probes, insertions))
      const before = given()
      for (const reading of readings) this.#meetDemands(reading)
      // A type that is written somewhere wins over one that is worked out from use.
      if (given() === before) for (const reading of readings) this.#meetReads(reading)
      if (given() === before) return this.#fillNeeds(readings)
    }
  }

  #read(sketch: Sketch, probes: Probes, insertions: readonly Insertion[]): Reading {
    const { program } = this.workspace
    const checker = program.getTypeChecker()
    const edited = this.workspace.source(sketch.path)
    return {
      sketch,
      checker,
      names: new Names(program, edited, this.workspace.txgen(dirname(sketch.path))),
      copyOf: (node) => counterpart(node, edited, insertions),
      contextAt: probes.read(edited, checker),
    }
  }

  #meetDemands(reading: Reading): void {
    const { sites } = reading.sketch
    const links = new Set(sites.flatMap(({ link }) => link ?? []))
    const demands = [
      ...sites.flatMap((site) => demandsAt(site, reading)),
      ...[...links].flatMap((link) => demandsOf(link, reading)),
    ]
    for (const demand of demands.filter(({ types }) => types.length > 0))
      for (const giver of this.#giversOf(demand, reading)) this.#give(giver, demand, reading)
    for (const { node, missing } of sites)
      if (missing?.kind === "event")
        for (const key of sentKeys(missing.name, reading)) this.#give({ node, into: undefined }, key, reading)
  }

  #giversOf({ name, link, from }: Pick<Demand, "name" | "link" | "from">, { sketch }: Reading): Giver[] {
    const givers = new Givers(sketch.chains, (node) => this.homes.stubAt(node) !== undefined, name)
    const inner = from === "before" ? [] : givers.within(link)
    return inner.length > 0 || from === "within" ? inner : givers.before(link)
  }

  #meetReads(reading: Reading): void {
    const { sites } = reading.sketch
    const wanted = new Map<ts.Node, Use[]>()
    for (const read of sites.flatMap((site) => readsAt(site, sites, reading)))
      for (const { node, into } of this.#giversOf(read, reading)) {
        const uses: readonly Use[] =
          into === undefined ? [{ is: "member", name: read.name, uses: read.uses }] : read.uses
        wanted.set(node, [...(wanted.get(node) ?? []), ...uses])
      }
    for (const [node, all] of wanted) {
      const stub = this.homes.stubAt(node)
      for (const [name, uses] of membersIn(all)) {
        if (stub === undefined || stub.gives.has(name)) continue
        const print = (type: ts.Type): string =>
          this.#field({ name, types: [type], optional: false }, stub, node, reading).type
        stub.gives.set(name, { key: name, type: weakest(uses, reading.checker, print), optional: false })
      }
    }
  }

  #give({ node, into }: Giver, demand: Key, reading: Reading): void {
    const stub = this.homes.stubAt(node)
    if (stub === undefined) return
    const isObject = (type: ts.Type): boolean =>
      (type.flags & ts.TypeFlags.Object) !== 0 && !reading.checker.isArrayType(type)
    const keys =
      into === undefined ? [demand] : demand.types.filter(isObject).flatMap((type) => keysOf(reading.checker, type))
    for (const key of keys)
      if (!stub.gives.has(key.name)) stub.gives.set(key.name, this.#field(key, stub, node, reading))
  }

  #fillNeeds(readings: readonly Reading[]): void {
    const uses = readings.flatMap((reading) => reading.sketch.sites.map((site) => ({ site, reading })))
    for (const stub of this.homes.stubs.filter(({ kind }) => kind !== "event" && kind !== "error")) {
      const own = uses.filter(({ site }) => this.homes.stubAt(site.node) === stub)
      const keys = sharedKeys(own.map(({ site, reading }) => this.#seenAt(site, reading)))
      const [first] = own
      if (first) stub.needs = keys.map((key) => this.#field(key, stub, first.site.node, first.reading))
    }
  }

  #seenAt(site: Site, reading: Reading): Key[] {
    const { checker } = reading
    const mapper = mapperOf(site)
    const options = site.role === "step" || site.role === "pivot" ? site.link?.arguments[1] : undefined
    const written = mapper ? checker.getTypeAtLocation(reading.copyOf(mapper)) : mapperIn(options, reading)
    const seen = written
      ? written.getCallSignatures()[0]?.getReturnType()
      : (reading.contextAt(site.node) ?? reading.contextAt(site.link))
    if (seen && !isVague(seen)) return filledKeys(checker, seen)
    const message = `The context here is unknown, so ${site.node.getText()} needs nothing yet. Fix the type error or the any before it.`
    this.remarks.push({ node: site.node, message })
    return []
  }

  #field(key: Key, stub: Stub, node: ts.Node, { checker, names }: Reading): Field {
    const exactOptional = this.workspace.program.getCompilerOptions().exactOptionalPropertyTypes === true
    const printer = new Printer(checker, names, stub, exactOptional)
    const type = printer.ofKey(key)
    // Of the types with no name at all, which may be hundreds in one key, the first stands for the rest.
    const causes = printer.widened.filter(
      ({ symbol, aliasSymbol }, index) => index === 0 || !((aliasSymbol ?? symbol)?.name ?? "__").startsWith("__"),
    )
    for (const widened of causes) {
      const text = checker.typeToString(widened)
      const symbol = widened.aliasSymbol ?? widened.getSymbol()
      const cause = `${symbol?.declarations?.[0]?.getSourceFile().fileName} ${text}`
      if (this.#unnamed.has(cause)) continue
      this.#unnamed.add(cause)
      const message = `Stubs cannot name ${text.slice(0, 60)}, so they have a wider type for it, as ${stub.name} has for '${key.name}'. Export that type, and use it there.`
      this.remarks.push({ node, message })
    }
    return { key: key.name, type, optional: key.optional }
  }
}

/** The `with` of options that are not written out in the chain. */
function mapperIn(options: ts.Node | undefined, { checker, copyOf }: Reading): ts.Type | undefined {
  const mapper = options && checker.getTypeAtLocation(copyOf(options)).getProperty("with")
  return mapper && checker.getNonNullableType(checker.getTypeOfSymbol(mapper))
}

/** The keys of the payloads that the sketch sends with an event, as in `run.send(approved, { by: "ana" })`. */
function sentKeys(event: string, { sketch, checker, copyOf }: Reading): Key[] {
  const payloads = descendants(sketch.source, ts.isCallExpression)
    .filter(({ expression }) => ts.isPropertyAccessExpression(expression) && expression.name.text === "send")
    .flatMap(({ arguments: values }) => values.filter((_, index) => values[index - 1]?.getText() === event))
  const keys = sharedKeys(payloads.map((payload) => keysOf(checker, checker.getTypeAtLocation(copyOf(payload)))))
  return keys.map((key) => ({ ...key, types: key.types.map((type) => checker.getBaseTypeOfLiteralType(type)) }))
}
