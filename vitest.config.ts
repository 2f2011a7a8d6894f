import { fileURLToPath } from "node:url"
import { defineConfig } from "vitest/config"

const src = fileURLToPath(new URL("src", import.meta.url))

export default defineConfig({
  resolve: {
    alias: [
      { find: /^txgen$/, replacement: `${src}/index.ts` },
      { find: /^txgen\/(sqlite|postgres|mongodb)$/, replacement: `${src}/stores/$1/index.ts` },
      { find: /^txgen\/(.+)$/, replacement: `${src}/$1/index.ts` },
    ],
  },
  test: { include: ["test/**/*.test.ts"], testTimeout: 60_000 },
})
