import { ts } from "ts-morph"
import { type Frame, isPrimitive, type Machine, MAX_SIZE, Unknown, type Value } from "./values.js"

const { SyntaxKind } = ts

/** Typed for numbers, and as right for the other primitives. */
const BINARY: Partial<Record<ts.SyntaxKind, (left: number, right: number) => Value>> = {
  [SyntaxKind.PlusToken]: (left, right) => left + right,
  [SyntaxKind.MinusToken]: (left, right) => left - right,
  [SyntaxKind.AsteriskToken]: (left, right) => left * right,
  [SyntaxKind.SlashToken]: (left, right) => left / right,
  [SyntaxKind.PercentToken]: (left, right) => left % right,
  [SyntaxKind.AsteriskAsteriskToken]: (left, right) => left ** right,
  [SyntaxKind.LessThanToken]: (left, right) => left < right,
  [SyntaxKind.LessThanEqualsToken]: (left, right) => left <= right,
  [SyntaxKind.GreaterThanToken]: (left, right) => left > right,
  [SyntaxKind.GreaterThanEqualsToken]: (left, right) => left >= right,
  [SyntaxKind.EqualsEqualsEqualsToken]: (left, right) => left === right,
  [SyntaxKind.ExclamationEqualsEqualsToken]: (left, right) => left !== right,
}

const bounded = (value: Value, node: ts.Node): Value =>
  typeof value === "string" && value.length > MAX_SIZE ? new Unknown(node, "is too large to read") : value

export function binaryValue(machine: Machine, node: ts.BinaryExpression, frame: Frame): Value {
  const { kind } = node.operatorToken
  const second = (): Value => machine.evaluate(node.right, frame)
  if (kind === SyntaxKind.CommaToken || kind === SyntaxKind.EqualsToken) return second()
  const left = machine.evaluate(node.left, frame)
  if (left instanceof Unknown) return new Unknown(node)
  if (kind === SyntaxKind.QuestionQuestionToken) return left ?? second()
  if (kind === SyntaxKind.BarBarToken) return left || second()
  if (kind === SyntaxKind.AmpersandAmpersandToken) return left && second()

  const [operate, right] = [BINARY[kind], second()]
  const isComparison = kind === SyntaxKind.EqualsEqualsEqualsToken || kind === SyntaxKind.ExclamationEqualsEqualsToken
  const isKnown = isComparison ? isPrimitive(left) || isPrimitive(right) : isPrimitive(left) && isPrimitive(right)
  if (operate === undefined || right instanceof Unknown || !isKnown) return new Unknown(node)
  return bounded(operate(left as number, right as number), node)
}

export function unaryValue(machine: Machine, node: ts.PrefixUnaryExpression, frame: Frame): Value {
  const operand = machine.evaluate(node.operand, frame)
  if (node.operator === SyntaxKind.ExclamationToken && !(operand instanceof Unknown)) return !operand
  if (node.operator === SyntaxKind.MinusToken && typeof operand === "number") return -operand
  return node.operator === SyntaxKind.PlusToken && isPrimitive(operand) ? Number(operand) : new Unknown(node)
}

export function templateValue(machine: Machine, node: ts.TemplateExpression, frame: Frame): Value {
  let text = node.head.text
  for (const { expression, literal } of node.templateSpans) {
    const value = machine.evaluate(expression, frame)
    if (!isPrimitive(value)) return new Unknown(node)
    text += String(value) + literal.text
  }
  return bounded(text, node)
}
