import { once } from "node:events"
import { type AddressInfo, connect, createServer } from "node:net"

/** Stands before a server. When `loses` says so, it hangs up in place of passing on an answer. */
export async function lossyProxy(url: string, loses: () => boolean) {
  const address = new URL(url)
  const { hostname, port } = address
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: hostname, port: Number(port), noDelay: true })
    const hangUp = () => [client, server].forEach((socket) => socket.destroy())
    client.on("error", hangUp).on("close", hangUp).pipe(server)
    server.on("error", hangUp).on("close", hangUp)
    server.on("data", (answer) => (loses() ? hangUp() : client.write(answer)))
  })
  await once(proxy.listen(0, "127.0.0.1"), "listening")
  address.host = `127.0.0.1:${(proxy.address() as AddressInfo).port}`
  // Or the driver would learn the server's own address.
  if (address.protocol === "mongodb:") address.searchParams.set("directConnection", "true")
  return { url: address.href, close: () => void proxy.close() }
}
