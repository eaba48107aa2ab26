// The description of an argument or of a tool's data, from which its JSON Schema and type follow.

/** @import { Access, Json, Presence, Schema, Shape } from "./types.js" */

/**
 * @typedef {object} ArgumentSpec
 * @property {Schema} schema
 * @property {Schema} [outputSchema] The schema for a tool's data, where that differs.
 * @property {(value: Json) => unknown} [fill] Fills in the defaults inside a value.
 * @property {boolean} [optional]
 * @property {Access} [path]
 * @property {unknown[]} [readWhen]
 * @property {boolean} [confirm]
 */

/**
 * @template Received
 * @template [Given=Received]
 * @template {Presence} [Is="required"]
 */
export class Argument {
  /**
   * Carries the types for the compiler, and is never set.
   * @type {{ received: Received, given: Given, presence: Is } | undefined}
   */
  types;

  /** @param {ArgumentSpec} spec */
  constructor(spec) {
    this.spec = spec;
  }

  /**
   * Lets the caller leave the argument out.
   * @returns {Argument<Received, Given, "optional">}
   */
  optional() {
    return new Argument({ ...this.spec, optional: true });
  }

  /**
   * Lets the caller leave the argument out, in which case the tool gets this value.
   * @param {Given} value
   * @returns {Argument<Received, Given, "defaulted">}
   */
  default(value) {
    // The host grants by what the caller gave, so it would not grant a default of ours.
    if (this.spec.path && value !== ".") {
      throw new TypeError('an omitted path means the working folder, so its default must be "."');
    }
    const schema = { ...this.spec.schema, default: value };
    return new Argument({ ...this.spec, schema, optional: true });
  }

  /**
   * Allows `null` too.
   * @returns {Argument<Received | null, Given | null, Is>}
   */
  nullable() {
    const { schema, outputSchema, fill, path } = this.spec;
    if (path) throw new TypeError("a path cannot be null: use optional()");
    return new Argument({
      ...this.spec,
      schema: orNull(schema),
      outputSchema: outputSchema && orNull(outputSchema),
      fill: fill && ((value) => (value === null ? null : fill(value))),
    });
  }

  /**
   * Makes a call's effect `read` when the argument has one of these values.
   * @param {...(Given | null)} values `null` stands for an omitted one.
   * @returns {Argument<Received, Given, Is>}
   */
  readWhen(...values) {
    return new Argument({ ...this.spec, readWhen: values });
  }

  /**
   * Asks the user before a call that gives this argument.
   * @returns {Argument<Received, Given, Is>}
   */
  confirm() {
    return new Argument({ ...this.spec, confirm: true });
  }
}

/** @type {(schema: Schema) => Schema} */
function orNull({ description, default: fallback, ...rules }) {
  const isOnlyType = typeof rules.type === "string" && Object.keys(rules).length === 1;
  return {
    ...(isOnlyType ? { type: [rules.type, "null"] } : { anyOf: [rules, { type: "null" }] }),
    ...(description !== undefined && { description }),
    ...(fallback !== undefined && { default: fallback }),
  };
}

/**
 * Returns the schema for a tool's data. Its objects allow other properties, as TypeScript's do.
 * @type {(argument: Shape[string]) => Schema}
 */
export const outputSchemaOf = ({ spec }) => spec.outputSchema ?? spec.schema;

/**
 * Returns an object's schema in the plainest form, which small models follow best.
 * @param {Shape} shape
 * @returns {Schema}
 */
export function schemaOf(shape) {
  const entries = Object.entries(shape);
  for (const [name, argument] of entries) {
    if (!(argument instanceof Argument)) {
      throw new TypeError(`the argument ${name} needs a description such as arg.string()`);
    }
  }
  const required = entries.filter(([, { spec }]) => !spec.optional).map(([name]) => name);
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(([name, { spec }]) => [name, spec.schema])),
    ...(required.length > 0 && { required }),
    additionalProperties: false,
  };
}

/**
 * @param {Shape} shape
 * @param {Record<string, unknown>} given
 * @returns {Json}
 */
export function withDefaults(shape, given) {
  const filled = { ...given };
  for (const [name, { spec }] of Object.entries(shape)) {
    let value = Object.hasOwn(given, name) ? given[name] : undefined;
    if (value === undefined && "default" in spec.schema) {
      // A copy, or one call of a service could change the next one's default.
      value = JSON.parse(JSON.stringify(spec.schema.default));
    }
    if (value !== undefined) filled[name] = spec.fill ? spec.fill(value) : value;
  }
  return filled;
}
