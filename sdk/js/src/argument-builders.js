// The builders behind `arg`. Each takes, last, an optional description for the model.

/** @import { Access, Given, Json, Received, Schema, Shape } from "./types.js" */
import { Argument, outputSchemaOf, schemaOf, withDefaults } from "./argument.js";

/** @type {(schema: Schema, description?: string) => Schema} */
const described = (schema, description) => (description ? { ...schema, description } : schema);

/**
 * Describes any JSON value, or one that matches a JSON Schema of your own.
 * @template [Value=Json]
 * @param {Schema} [schema]
 * @param {string} [description]
 * @returns {Argument<Value>}
 */
export function json(schema = {}, description) {
  return new Argument({ schema: described(schema, description) });
}

/** @type {(description?: string) => Argument<string>} */
export const string = (description) => json({ type: "string" }, description);

/** @type {(description?: string) => Argument<number>} */
export const integer = (description) => json({ type: "integer" }, description);

/** @type {(description?: string) => Argument<number>} */
export const number = (description) => json({ type: "number" }, description);

/** @type {(description?: string) => Argument<boolean>} */
export const boolean = (description) => json({ type: "boolean" }, description);

/**
 * Describes one of some words.
 * @template {string} const Word
 * @param {readonly Word[]} words
 * @param {string} [description]
 * @returns {Argument<Word>}
 */
export function choice(words, description) {
  return json({ type: "string", enum: words }, description);
}

/**
 * Describes a file or folder. The call can touch only its paths and what lies below them.
 * @param {Access} access
 * @param {string} [description]
 * @returns {Argument<string>}
 */
export function path(access, description) {
  if (access !== "read" && access !== "write") {
    throw new TypeError('arg.path takes "read" or "write" first, and then the description');
  }
  return new Argument({ ...string(description).spec, path: access });
}

/**
 * @template Item, GivenItem
 * @param {Argument<Item, GivenItem>} item
 * @param {string} [description]
 * @returns {Argument<Item[], GivenItem[]>}
 */
export function list(item, description) {
  if (!(item instanceof Argument)) {
    throw new TypeError("arg.list takes the kind of its items first, as in arg.list(arg.string())");
  }
  const { schema, fill, path } = item.spec;
  // Only a path carries over to its list. A `confirm` that was dropped would never ask.
  if (schema.type === "array" || item.spec.confirm) refuseNestedHostOptions(item);
  return new Argument({
    schema: described({ type: "array", items: schema }, description),
    outputSchema: described({ type: "array", items: outputSchemaOf(item) }, description),
    fill: fill && ((items) => items.map(fill)),
    path,
  });
}

/**
 * @template {Shape} Of
 * @param {Of} shape
 * @param {string} [description]
 * @returns {Argument<Received<Of>, Given<Of>>}
 */
export function object(shape, description) {
  const schema = described(schemaOf(shape), description);
  Object.values(shape).forEach(refuseNestedHostOptions);
  const { additionalProperties: _, ...open } = schema;
  const properties = Object.entries(shape).map(([name, field]) => [name, outputSchemaOf(field)]);
  return new Argument({
    schema,
    outputSchema: { ...open, properties: Object.fromEntries(properties) },
    fill: (given) => withDefaults(shape, given),
  });
}

/** @param {Shape[string]} nested */
function refuseNestedHostOptions({ spec }) {
  if (spec.path || spec.readWhen || spec.confirm) {
    throw new TypeError(
      "the host sees no nested path, readWhen or confirm: make it an argument of the tool",
    );
  }
}
