// The types that JSDoc would state clumsily.

import type { Argument } from "./argument.js";
import type { Output } from "./output.js";

export type Access = "read" | "write";
export type Effect = "read" | "write" | "external";
export type Presence = "required" | "optional" | "defaulted";
export type Schema = Record<string, unknown>;
export type Shape = Record<string, Argument<unknown, unknown, Presence>>;

type Flat<T> = { [Name in keyof T]: T[Name] } & {};
type Types<Of extends Shape, Name extends keyof Of> = NonNullable<Of[Name]["types"]>;
type NamesWith<Of extends Shape, Which> = {
  [Name in keyof Of]: Types<Of, Name>["presence"] extends Which ? Name : never;
}[keyof Of];

/** The arguments that a caller gives: an argument with a default may be left out. */
export type Given<Of extends Shape> = Flat<
  { [Name in NamesWith<Of, "required">]: Types<Of, Name>["given"] } & {
    [Name in NamesWith<Of, "optional" | "defaulted">]?: Types<Of, Name>["given"];
  }
>;

/** The arguments that a tool receives: defaults are filled in. */
export type Received<Of extends Shape> = Flat<
  { [Name in NamesWith<Of, "required" | "defaulted">]: Types<Of, Name>["received"] } & {
    [Name in NamesWith<Of, "optional">]?: Types<Of, Name>["received"];
  }
>;

export interface ToolOptions<Of extends Shape, Data = unknown> {
  /** Tells the model what the tool is for. */
  description?: string;
  /** What the tool may change, which the sandbox enforces. The default is `write`. */
  effect?: Effect;
  category?: "general" | "network" | "destructive";
  /** Ask the user before each call. */
  confirm?: boolean;
  /** The host calls this `read` tool with each `message` to an agent, and sends its text along. */
  context?: boolean;
  arguments?: Of;
  /** Describes the data that the function returns, alone or in an `Output`. */
  returns?: Argument<unknown, Data>;
}

/** The results that fit a tool's `returns`. */
export type ToolResult<Data> = Data | Output<Data> | Promise<Data | Output<Data>>;

/**
 * A tool's function. The condition always holds, but makes the compiler resolve `Data` before it
 * checks the function, which keeps a literal such as `"small"` from being widened to `string`.
 */
export type ToolFunction<Of extends Shape, State, Result, Data> = [Data] extends [unknown]
  ? (received: Received<Of>, state: State) => Result & NoInfer<ToolResult<Data>>
  : never;

/** The state parameter, which is required only if the function names it. */
type StateIfUsed<State> = unknown extends State ? [state?: State] : [state: State];

export interface Tool<Of extends Shape, State, Result> {
  (given: Given<Of>, ...state: StateIfUsed<State>): Result;
  readonly options: ToolOptions<Of>;
}

export interface PluginEvent {
  /** The event's id, which stays the same if the handler runs again. */
  id: string;
  topic: string;
  /** The publishing plugin, `_user` or `_host`. */
  source: string;
  /** The time when the event was sent, or when the timer was due, in RFC 3339. */
  time: string;
  /** The published JSON, or `{ id }` for a timer. */
  payload: Json;
}

export interface Handler<State, Result> {
  (event: PluginEvent, ...state: StateIfUsed<State>): Result;
  readonly subscription: { topic: string; effect: Effect };
}

// biome-ignore lint/suspicious/noExplicitAny: as with JSON.parse, only the reader knows the shape.
export type Json = any;

export interface Secret {
  name: string;
  /** The origin that the secret is sent to, such as `https://api.example.com`. */
  origin: string;
  send: "bearer" | { header: string } | { query: string } | { basic: string };
}

export interface Plugin<State = undefined> {
  /** The name, version and description default to those in package.json. */
  name?: string;
  version?: string;
  description?: string;
  tools?: Record<
    string,
    ((given: Json, state: State) => unknown) & { options: ToolOptions<Shape> }
  >;
  handlers?: (((event: PluginEvent, state: State) => unknown) &
    Pick<Handler<State, unknown>, "subscription">)[];
  /** More file access than the path arguments imply. */
  files?: Access;
  /** Asks for `/.agentos/data`, a private folder that lasts between calls. */
  data?: boolean;
  /** Asks for `/.agentos/cache`, for what can be made again. Even a `read` tool may write it. */
  cache?: boolean;
  /** Asks for the user's notes, as `/.agentos/knowledge`. */
  knowledge?: boolean;
  net?: string[];
  secrets?: Secret[];
  publish?: string[];
  models?: boolean;
  commands?: string[];
  /** Other tools to call: whole names, plugins' names, or patterns with `*`. */
  calls?: string[];
}

export interface Service<State> extends Plugin<NoInfer<State>> {
  /** Builds the state that tools and handlers get as their second argument. */
  start(): State | Promise<State>;
  /** Throw to have the service restarted. */
  health?(state: State): unknown;
  stop?(state: State): unknown;
}

export type PluginDefinition = Plugin<Json> & Partial<Service<Json>>;
export type PackageMetadata = Pick<Plugin, "name" | "version" | "description">;

export interface Context {
  workspace: string | null;
  thread: string | null;
  agent: string | null;
  /** The enrolled name of whoever spoke the message. */
  speaker?: string | null;
  time_zone: string;
  /** The granted folders, as the plugin's paths. */
  folders: string[];
  settings: Json;
  /** True while a chat that fires timers runs on this home. Set if the plugin asks for timers. */
  timers_fire?: boolean;
  /** Stands for the caller's folder and rights, if the plugin may publish `plugin.agent_requested`. */
  origin?: string | null;
  [key: string]: Json;
}

export type Content =
  | { tag: "text" | "data"; val: string }
  | { tag: "media"; val: { mimeType: string; bytes: Uint8Array } };

export type FileKind = "file" | "folder" | "link" | "other";

/** Maps the lines of a bundle to the files and lines that they came from. */
export interface LineMap {
  /** The source files, with `null` for the SDK's own. */
  files: (string | null)[];
  /** The segments of each bundle line, in order. Columns count from 0, lines from 1. */
  lines: [column: number, file: number, line: number][][];
}
