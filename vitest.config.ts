import { fileURLToPath } from "node:url"
import { defineConfig } from "vitest/config"

const src = fileURLToPath(new URL("src", import.meta.url))

const servers = {
  postgres: "TXGEN_TEST_POSTGRES",
  mongodb: "TXGEN_TEST_MONGODB",
  "mongodb replica set": "TXGEN_TEST_MONGODB_REPLICA_SET",
}
const stores = [
  "memory",
  "sqlite",
  ...Object.entries(servers).flatMap(([name, url]) => (process.env[url] ? [name] : [])),
]

export default defineConfig({
  resolve: {
    alias: [
      { find: /^txgen$/, replacement: `${src}/index.ts` },
      { find: /^txgen\/(sqlite|postgres|mongodb)$/, replacement: `${src}/stores/$1/index.ts` },
      { find: /^txgen\/(rabbitmq|kafka)$/, replacement: `${src}/transports/$1/index.ts` },
      { find: /^txgen\/(.+)$/, replacement: `${src}/$1/index.ts` },
    ],
  },
  test: {
    testTimeout: 60_000,
    projects: [
      { extends: true, test: { name: "all", include: ["test/**/*.test.ts"] } },
      // The rules of the interpreter hold on every store.
      ...stores.map((name) => ({
        extends: true as const,
        test: { name, include: ["test/conformance/*.test.ts"], env: { TXGEN_TEST_STORE: name } },
      })),
    ],
  },
})
