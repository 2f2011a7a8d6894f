import { spawnSync } from "node:child_process"
import type { ContenderJobs } from "../durable/contender.js"
import { type Database, type FreshPlace, withPlaces } from "../durable/places.js"
import { chart } from "../harness/chart.js"
import { interleave, ratioOf, summarize } from "../harness/measure.js"
import { chosen, options } from "../harness/options.js"
import { figure, speedAgainst, table, versions } from "../harness/report.js"
import { startWorker, type Worker } from "../harness/worker.js"

/** The module in `durable/contenders`, and where it keeps its data. Restate takes a path, as SQLite does. */
const contenders = {
  sqlite: ["txgen", "sqlite"],
  postgres: ["txgen", "postgres"],
  mongodb: ["txgen", "mongodb"],
  dbos: ["dbos", "postgres"],
  restate: ["restate", "sqlite"],
  "sqlite-limit": ["limit", "sqlite"],
  "postgres-limit": ["limit", "postgres"],
  "mongodb-limit": ["limit", "mongodb"],
} satisfies Record<string, [string, Database]>
type Name = keyof typeof contenders

const CROWD = 256
const paths = ["commit", "rollback"]
const loads = [CROWD, 1].flatMap((width) => paths.map((path) => ({ width, path })))

/** How many times as fast as a peer txgen has to be, with so many in flight. */
const targets: [Name, Name, number, number?][] = [
  ...(["sqlite", "postgres"] as const).flatMap((store): typeof targets => [
    [store, "restate", CROWD, 10],
    [store, "dbos", CROWD, 15],
    [store, "dbos", 1, 2],
  ]),
  ["mongodb", "restate", CROWD, 2],
  ...(["sqlite", "postgres", "mongodb"] as const).flatMap((store): typeof targets => [
    [store, `${store}-limit`, CROWD],
    [store, `${store}-limit`, 1],
  ]),
]

const rounds = options.quick ? 1 : 5
const milliseconds = (options.seconds ?? (options.quick ? 0.05 : 3)) * 1000
const millisecondsOf = (width: number): number => (width === 1 ? milliseconds / 3 : milliseconds)

const unshare = ["--net", ...(process.getuid?.() === 0 ? [] : ["--map-root-user"])]
const loopbackOnly = [...unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]

const names = chosen(Object.keys(contenders) as Name[]).filter((name) => {
  if (name !== "restate" || spawnSync("unshare", [...loopbackOnly, "true"]).status === 0) return true
  console.log("Restate is left out: it calls home, and `unshare` and `ip` cannot make a network namespace here.\n")
  return false
})

async function measure(fresh: FreshPlace): Promise<number[][]> {
  const workers: Worker<ContenderJobs>[] = []
  try {
    for (const name of names) {
      const [module, database] = contenders[name]
      const wrapper = name === "restate" ? ["unshare", ...loopbackOnly] : []
      const worker = await startWorker<ContenderJobs>(new URL("../durable/contender.js", import.meta.url), wrapper)
      workers.push(worker)
      await worker.ask("open", module, await fresh(database), database)
    }
    const samplers = workers.flatMap((worker) =>
      loads.map(
        ({ width, path }) =>
          () =>
            worker.ask("rate", path, width, millisecondsOf(width)),
      ),
    )
    // A round to warm up.
    if (!options.quick) await interleave(samplers, 1)
    return await interleave(samplers, rounds)
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()))
  }
}

const samples = await withPlaces(measure)

function rates(name: Name, width: number, path: string): number[] {
  const load = loads.findIndex((each) => each.width === width && each.path === path)
  return samples[names.indexOf(name) * loads.length + load] ?? []
}

function speedUp(name: Name, peer: Name, width: number, path: string, target: number | undefined): string {
  const ratio = ratioOf(rates(name, width, path), rates(peer, width, path))
  return target === undefined ? figure(ratio) : speedAgainst(ratio, target)
}

const figures = (width: number, unit: (rate: number) => number): string[][] =>
  names.map((name) => [name, ...paths.map((path) => figure(summarize(rates(name, width, path).map(unit))))])
const crowded = figures(CROWD, (rate) => rate)
const alone = figures(1, (rate) => 1000 / rate)
const speedUps = targets
  .filter(([name, peer]) => names.includes(name) && names.includes(peer))
  .map(([name, peer, width, target]) => [
    name,
    peer,
    `${width}`,
    `${target ?? "none"}`,
    ...paths.map((path) => speedUp(name, peer, width, path, target)),
  ])

const titles: Partial<Record<Name, string>> = {
  sqlite: "txgen on SQLite",
  postgres: "txgen on PostgreSQL",
  mongodb: "txgen on MongoDB",
  dbos: "DBOS",
  restate: "Restate",
}
chart(
  "durable",
  `Durable sagas a second, ${CROWD} in flight`,
  names
    .filter((name) => name in titles)
    .map((name) => ({ label: titles[name]!, value: summarize(rates(name, CROWD, "commit")).median })),
)

console.log(`${versions(["txgen", "@dbos-inc/dbos-sdk", "@restatedev/restate-server", "@restatedev/restate-sdk"])}

The saga of the memory suite, with every flush on. A store's name stands for txgen on that store. Its limit is one bare
row for each call, and the rows of all sagas that are ready share a flush. \`--only sqlite,dbos\` runs some contenders.
Each figure is the median of ${rounds} interleaved rounds, with the middle half in brackets.

${table([`Sagas a second, ${CROWD} in flight`, ...paths], crowded)}

${table(["Milliseconds for a lone saga", ...paths], alone)}

${table(["Speed of", "over that of", "in flight", "target", ...paths], speedUps)}`)
