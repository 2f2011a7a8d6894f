transport: ${RABBITMQ_URL}
store: ${MONGODB_URL}
flows: ./hooks.ts

services:
  backend:
    description: Keeps accounts
    queue: ${QUEUE_PREFIX}backend
  billing:
    description: Keeps customers and invoices
    queue: ${QUEUE_PREFIX}billing

transactions:
  account.create:
    description: Create an account, and its customer in billing
    stages: [backend, billing]
  invoice.create:
    description: Issue an invoice, and show it on the account
    stages: [billing, backend]
