import { readFileSync } from "node:fs"
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core"
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest"
import { lossyProxy } from "../chaos/proxy.js"
import { freshPostgres, freshSqlite, servers } from "../support/stores.js"
import { approved, CHROMIUM_FLAGS, chromiumPath, MARKUP, openShop, SECRET, startUi } from "./support.js"

if (!chromiumPath && process.env.TXGEN_TEST_REQUIRE_SERVERS) throw new Error("chromium is not on the PATH: see .ci/run")

describe.skipIf(!chromiumPath)("the dashboard in Chromium", () => {
  let browser: Browser
  let shop: Awaited<ReturnType<typeof openShop>>
  let address: string
  let home: string
  const cleanups: (() => unknown)[] = []

  beforeAll(async () => {
    const { store, url, drop } = await freshSqlite()
    address = url
    shop = await openShop(store)
    const ui = startUi(["--store", url, "--port", "0"])
    cleanups.push(ui.stop, () => shop.engine.close(), drop)
    browser = await chromium.launch({ executablePath: chromiumPath!, args: CHROMIUM_FLAGS })
    cleanups.unshift(() => browser.close())
    home = await ui.ready()
  }, 120_000)
  afterAll(async () => {
    for (const cleanup of cleanups) await cleanup()
  }, 60_000)

  /** The test fails if the page throws, breaks its policy or asks another host for anything. */
  async function open(place = {}, options: BrowserContextOptions = {}, url = home) {
    const page = await browser.newPage(options)
    const faults: string[] = []
    page.on("pageerror", ({ message }) => faults.push(message))
    page.on("console", (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()))
    page.on("request", (asked) => asked.url().startsWith(url) || faults.push(asked.url()))
    onTestFinished(async () => {
      await page.close()
      if (faults.length > 0) throw new Error(faults.join("\n"))
    })
    await page.goto(`${url}/#${new URLSearchParams(place).toString()}`)
    return page
  }

  async function startOwn(store: string, env = {}) {
    const ui = startUi(["--store", store, "--port", "0"], env)
    onTestFinished(() => ui.stop().then(() => {}))
    return { ...ui, url: await ui.ready() }
  }

  const textOf = (locator: Locator) =>
    expect.poll(async () => (await locator.allTextContents()).join("|"), { timeout: 30_000 })
  const expectText = (locator: Locator, text: string | RegExp) => textOf(locator).toMatch(text)
  const expectStatus = (page: Page, status: string) => expectText(page.getByRole("status", { name: "Status" }), status)
  const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true })

  async function tabTo(page: Page, target: Locator) {
    await target.waitFor()
    for (let presses = 0; !(await target.evaluate((element) => element.matches(":focus"))); presses++) {
      if (presses > 60) throw new Error("Tab does not reach it")
      await page.keyboard.press("Tab")
    }
  }

  test("finds a stuck run, says why it is stuck and retries it, by keyboard alone", async () => {
    await shop.stuck("key-stuck")
    await shop.order("key-fine")
    await shop.order("other")
    const page = await open()
    const ids = page.locator("td.id")
    await expectText(ids, /^key-stuck\|.*other/)
    await page.keyboard.press("/")
    await page.keyboard.type("key-")
    await textOf(ids).toBe("key-stuck|key-fine")
    await tabTo(page, page.getByRole("link", { name: "key-stuck" }))
    await page.keyboard.press("Enter")
    await expectText(page.locator(".banner"), /reserveStock could not be undone.*stock-taking.*Insufficient funds/)
    await expectText(
      page.locator(".box"),
      /^createOrder Undone.*\|reserveStock Undo failed.*\|chargeCard Failed.*\|ship Not run/,
    )
    expect(page.url()).toBe(`${home}/#run=key-stuck`)

    await tabTo(page, button(page, "Retry…"))
    await page.keyboard.press("Enter")
    await page.getByRole("dialog").waitFor()
    await page.keyboard.press("Escape")
    await page.locator("dialog").waitFor({ state: "detached" })
    await expectText(page.locator(":focus"), "Retry…")
    shop.world.stockIsLocked = false
    onTestFinished(() => void (shop.world.stockIsLocked = true))
    await page.keyboard.press("Enter")
    await tabTo(page, button(page, "Retry"))
    await page.keyboard.press("Enter")
    await expectStatus(page, "Rolled back")
    await textOf(page.locator(".state", { hasText: "Retried" })).toBe("Retried")
    await page.goBack()
    await textOf(ids).toBe("key-fine|key-stuck")
  })

  test("follows a run as it moves, and keeps open what was opened", async () => {
    await shop.waiting("live")
    const page = await open({ run: "live" })
    await expectText(page.locator(".box"), "wait for approved Waiting")
    await page.locator("summary", { hasText: "reserveStock" }).click()
    await shop.engine.send("live", approved, { by: "ana" })
    await expectStatus(page, "Committed")
    await expectText(page.locator(".box"), /wait for approved Done.*sendReceipt Done/)
    await expectText(page.locator("details pre"), "hold-tea")
    await expectText(page.getByRole("region", { name: "Output" }), '"by": "ana"')
  })

  test("sends an event, says why a payload is refused, and shows no secret", async () => {
    await shop.waiting("send")
    const page = await open({ run: "send" })
    await button(page, "Send event…").click()
    async function send(payload: string) {
      await page.getByLabel("Payload").fill(payload)
      await button(page, "Send").click()
    }
    await send("{by")
    await expectText(page.getByRole("alert"), "The payload is not JSON")
    await send('{"by":7}')
    await expectText(page.getByRole("alert"), "expected string")
    await send(JSON.stringify({ by: "ana", pin: SECRET }))
    await expectStatus(page, "Committed")
    for (const line of await page.locator("summary").all()) await line.click()
    await expectText(page.locator("details pre"), '"pin": "<redacted>"')
    expect(await page.content()).not.toContain(SECRET)
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()])
    expect(JSON.parse(readFileSync(await download.path(), "utf8")).input.card).toEqual({ $redacted: true })
  })

  test("cancels only after a confirmation", async () => {
    await shop.waiting("cancel")
    const page = await open({ run: "cancel" })
    const posts: string[] = []
    page.on("request", (asked) => asked.method() === "POST" && posts.push(asked.url()))
    for (const answer of ["Go back", "Cancel and roll back"]) {
      await button(page, "Cancel run…").click()
      await button(page, answer).click()
      await page.locator("dialog").waitFor({ state: "detached" })
    }
    await expectStatus(page, "Rolled back")
    await expectText(page.locator(".box"), "wait for approved Stopped")
    expect(posts).toHaveLength(1)
  })

  test("shows a step that keeps failing after the pivot, and offers no way back", async () => {
    await shop.engine.start(shop.flows.payout, {}, { id: "payout" })
    onTestFinished(() => void (shop.world.bankIsDown = false))
    const page = await open({ run: "payout" })
    await expectText(page.locator(".banner"), /notifyBank is at attempt \d+\.connect ETIMEDOUT/)
    await expectText(page.locator(".what"), /notifyBank until \S/)
    await textOf(page.getByRole("button")).toBe("Send event…|Download")
  })

  test("resolves a step", async () => {
    await shop.stuck("resolve")
    const page = await open({ run: "resolve" })
    await button(page, "Resolve loop[0]/reserveStock").click()
    await page.getByLabel("I have undone it myself").check()
    await button(page, "Resolve").click()
    await expectStatus(page, "Rolled back")
    await expectText(page.locator(".box"), "reserveStock Undone")
  })

  test("resolves a pivot in doubt and a step after it, each with its output", async () => {
    const run = "../50% a#b 🧾"
    await shop.engine.safeRun(shop.flows.refund, {}, { id: run })
    const page = await open({ run })
    await button(page, "Resolve pay").click()
    await expectText(page.locator(".choice"), /It did not happen\. .*rolls back/)
    await page.getByLabel("It happened. The run goes on").check()
    await page.getByLabel("What the step gave").fill('{"paid":7}')
    await button(page, "Resolve").dblclick()
    await button(page, "Resolve book").click()
    await page.getByLabel("Its work is done").check()
    await page.getByLabel("What the step gave").fill('{"booked":8}')
    await button(page, "Resolve").click()
    await expectStatus(page, "Committed")
    await expectText(page.getByRole("region", { name: "Output" }), /"paid": 7,\s+"booked": 8/)
    await textOf(page.locator(".state", { hasText: /Resolved|Refused/ })).toBe("Resolved|Resolved")
  })

  test("refuses a resolution whose question has changed while it was asked", async () => {
    await shop.engine.safeRun(shop.flows.doubtful, {}, { id: "stale" })
    const page = await open({ run: "stale" })
    await button(page, "Resolve reserve").click()
    await page.getByLabel("It did not happen").check()
    await shop.engine.resolve("stale", "reserve", { as: "done" })
    await expectText(page.locator(".banner"), "could not be undone")
    await button(page, "Resolve").click()
    await expectText(page.getByRole("alert"), "The run has changed")
    await expectStatus(page, "Stuck")
  })

  test("keeps ids, names, values and errors as text", async () => {
    const id = `${MARKUP}&step=#/\u202e`
    await shop.engine.safeRun(shop.flows.markup, { note: MARKUP }, { id })
    const page = await open({ flow: MARKUP })
    await page.locator("td.id a").click()
    await page.locator("summary").first().click()
    for (const part of ["h1", ".said", ".box", ".what", "details pre"])
      await expectText(page.locator(part), "<img src=x")
    expect(await page.locator("img").count()).toBe(0)
    await expect.poll(() => page.title()).toBe(`${MARKUP}&step=#/U+202E · txgen`)
  })

  test("draws only a part of 10,000 steps and of a large value", async () => {
    await shop.engine.run(shop.flows.long, {}, { id: "long" })
    const page = await open({ run: "long" })
    await expectText(page.locator(".box"), "Turns: 10,000 done")
    await expectText(page.locator(".pager"), "9,904–10,003 of 10,003")
    await expectText(page.getByRole("region", { name: "Output" }), "more characters")
    expect(await page.locator(".line").count()).toBe(100)
    await page.getByRole("link", { name: "First" }).click()
    await expectText(page.locator(".what"), "|loop[0]/row|")
    await page.locator(".box", { hasText: "report" }).click()
    await textOf(page.locator(".what")).toBe("report")
  })

  test.each([
    ["light", "rgb(245, 246, 248)"],
    ["dark", "rgb(15, 18, 23)"],
  ] as const)("fits a phone in %s", async (colorScheme, background) => {
    await shop.stuck("x".repeat(200))
    for (const place of [{}, { run: "x".repeat(200) }]) {
      const page = await open(place, { colorScheme, viewport: { width: 360, height: 700 } })
      await page.locator("table, .timeline").waitFor()
      const measured = await page.evaluate(
        "[document.documentElement.scrollWidth, getComputedStyle(document.documentElement).backgroundColor]",
      )
      expect(measured).toEqual([360, background])
    }
  })

  test("asks for the token, and keeps it out of URLs and the output", async () => {
    const token = "a-long-random-token"
    await shop.order("guarded")
    const ui = await startOwn(address, { TXGEN_UI_TOKEN: token })
    for (const route of ["runs", "run", "export"]) expect((await fetch(`${ui.url}/api/${route}`)).status).toBe(401)
    const page = await open({ run: "guarded" }, {}, ui.url)
    const urls: string[] = []
    page.on("request", (asked) => urls.push(asked.url()))
    await page.getByLabel("Token").fill("wrong")
    await page.keyboard.press("Enter")
    await expectText(page.getByRole("alert"), "That is not the token.")
    await page.getByLabel("Token").fill(token)
    await page.keyboard.press("Enter")
    await expectStatus(page, "Committed")
    await page.reload()
    await expectStatus(page, "Committed")
    expect([page.url(), ...urls, (await ui.stop()).output].join()).not.toContain(token)
  })

  test("says that a run is unknown, and that the server is away", async () => {
    const ui = await startOwn(address)
    const page = await open({ run: "none" }, {}, ui.url)
    await expectText(page.getByRole("alert"), 'There is no run "none"')
    await shop.order("none")
    await expectStatus(page, "Committed")
    await ui.stop()
    await expectText(page.getByRole("alert"), /server is out of reach.*What you see is from/)
    await expectStatus(page, "Committed")
  })

  test.skipIf(!servers.postgres)("says that the store is away, until it is back", async () => {
    const { store, url, drop } = await freshPostgres()
    onTestFinished(drop)
    await (await store.open({ create: true })).close()
    let isAway = false
    const proxy = await lossyProxy(url, () => isAway)
    onTestFinished(proxy.close)
    const page = await open({}, {}, (await startOwn(proxy.url)).url)
    await expectText(page.locator("main"), "no runs yet")
    expect(await page.locator(".store").textContent()).not.toMatch(/[@?]/)
    isAway = true
    await expectText(page.getByRole("alert"), "The store is out of reach.")
    isAway = false
    await textOf(page.locator(".pulse")).toBe("Live")
  })
})
