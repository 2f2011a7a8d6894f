import { connect } from "amqplib"

export async function deleteQueues(broker: string, queues: readonly string[]): Promise<void> {
  const connection = await connect(broker)
  const channel = await connection.createChannel()
  for (const queue of queues) await channel.deleteQueue(queue)
  await connection.close()
}
