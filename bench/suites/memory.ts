import { chart } from "../harness/chart.js"
import { cpuSampler, interleave, ratioOf, type Sampler, summarize } from "../harness/measure.js"
import { options } from "../harness/options.js"
import { figure, speedAgainst, table, versions } from "../harness/report.js"
import { bareAwait } from "../memory/bare.js"
import { effectByHand } from "../memory/effect.js"
import { medusaWorkflow } from "../memory/medusa.js"
import { txgenEffect, txgenGenerator, txgenRun, txgenSafeRun } from "../memory/txgen.js"
import { txnOperations } from "../memory/txn.js"
import { type Path, paths, repeat, verify } from "../memory/work.js"

const ours = { "txgen run": txgenRun, "txgen safeRun": txgenSafeRun, "txgen effect": txgenEffect }
const peers = { "Effect by hand": effectByHand, txn: txnOperations, Medusa: medusaWorkflow, "bare await": bareAwait }

/** How many times as fast as each peer txgen has to be. */
const targets: [keyof typeof peers, number][] = [
  ["Effect by hand", 5],
  ["txn", 1],
  ["Medusa", 50],
]

const { rounds, milliseconds } = options.quick ? { rounds: 3, milliseconds: 10 } : { rounds: 31, milliseconds: 50 }

const contenders = Object.entries({ ...ours, "txgen safeRun, generator": txgenGenerator, ...peers })
const cases = contenders.flatMap(([name, saga]) => paths.map((path) => ({ name, saga, path })))
for (const { name, saga, path } of cases) await verify(name, saga, path)

const samplers: Sampler[] = []
for (const { saga, path } of cases) samplers.push(await cpuSampler((count) => repeat(saga, path, count), milliseconds))
const samples = await interleave(samplers, rounds)

function cost(name: string, path: Path): number[] {
  return samples[cases.findIndex((each) => each.name === name && each.path === path)] ?? []
}

const speedUp = (name: string, peer: string, path: Path, target: number): string =>
  speedAgainst(ratioOf(cost(peer, path), cost(name, path)), target)

const pathNames = paths.map((path) => path.name)
const costs = contenders.map(([name]) => [name, ...paths.map((path) => figure(summarize(cost(name, path))))])
const speedUps = targets.flatMap(([peer, target]) =>
  Object.keys(ours).map((name) => [name, peer, `${target}`, ...paths.map((path) => speedUp(name, peer, path, target))]),
)

chart(
  "memory",
  "Thousands of sagas a CPU second, in memory",
  contenders.map(([label]) => ({ label, value: 1000 / summarize(cost(label, paths[0]!)).median })),
)

console.log(`${versions(["txgen", "effect", "@cheapreats/txn", "@medusajs/workflows-sdk"])}

A saga of four async steps, three with an undo. To roll back, the last step throws a new error, or one made before.
Each figure is the median of ${rounds} interleaved rounds of ${milliseconds} ms, with the middle half in brackets.

${table(["CPU microseconds per saga", ...pathNames], costs)}

${table(["Speed of", "over that of", "target", ...pathNames], speedUps)}`)
