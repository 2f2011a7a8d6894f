import { connect, type Socket as Connection } from "node:net"
import { addAbortSignal } from "node:stream"
import * as NodeSocket from "@effect/platform-node-shared/NodeSocket"
import * as NodeSocketServer from "@effect/platform-node-shared/NodeSocketServer"
import { RpcClientProtocol } from "effect/cluster/Runners"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as RpcClient from "effect/rpc/RpcClient"
import { RpcSerialization } from "effect/rpc/RpcSerialization"
import type { Scope } from "effect/Scope"
import { Socket, SocketError, SocketOpenError } from "effect/socket/Socket"
import { SocketServer, type SocketServerError } from "effect/socket/SocketServer"
import { ignore } from "../runtime/values.js"
import type { Runner } from "./settings.js"

const CONNECT_WITHIN = 1_000

/**
 * Effect's own sockets close only once the peer has read all, which a frozen one never does. Each write that waits for
 * room adds listeners, and Node would warn of a leak.
 */
const held = (open: () => Connection, hangUp: AbortSignal): Effect.Effect<Connection, never, Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => addAbortSignal(hangUp, open().setMaxListeners(0).on("error", ignore))),
    (connection) => Effect.sync(() => connection.destroy()),
  )

/** Nagle's algorithm would hold a request back while an earlier one has no answer. */
const dial = (host: string, port: number, hangUp: AbortSignal): Effect.Effect<Connection, SocketError, Scope> =>
  Effect.tap(
    held(() => connect({ host, port, noDelay: true }), hangUp),
    (connection) =>
      Effect.callback<void, SocketError>((resume) => {
        connection.once("connect", () => resume(Effect.void))
        connection.on("error", (cause) =>
          resume(Effect.fail(new SocketError({ reason: new SocketOpenError({ kind: "Unknown", cause }) }))),
        )
      }),
  )

/** The connections to other runners. */
export const outgoing = (hangUp: AbortSignal): Layer.Layer<RpcClientProtocol, never, RpcSerialization> =>
  Layer.effect(
    RpcClientProtocol,
    Effect.map(RpcSerialization, (serialization) => ({
      codecFor: serialization.codecFor,
      make: ({ host, port }) =>
        RpcClient.makeProtocolSocket().pipe(
          Effect.provideServiceEffect(
            Socket,
            NodeSocket.fromDuplex(dial(host, port, hangUp), { openTimeout: CONNECT_WITHIN }),
          ),
          Effect.provideService(RpcSerialization, serialization),
        ),
    })),
  )

/** A runner's port. Fails if it cannot listen there. */
export function incoming({ listen, port }: Runner, hangUp: AbortSignal): Layer.Layer<SocketServer, SocketServerError> {
  const hold = Effect.flatMap(Effect.serviceOption(NodeSocket.NetSocket), (connection) =>
    held(() => Option.getOrThrow(connection), hangUp),
  )
  return Layer.effect(
    SocketServer,
    Effect.map(NodeSocketServer.make({ host: listen, port, noDelay: true }), ({ address, run }) =>
      SocketServer.of({
        address,
        run: (handler) => run((socket) => Effect.scoped(Effect.andThen(hold, handler(socket)))),
      }),
    ),
  )
}
