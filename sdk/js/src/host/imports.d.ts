// The part of the component's imports that the SDK uses, as componentize-js presents it.

declare module "agentos:plugin/context@1.0.0" {
  function current(): string;
  function log(level: string, message: string): void;
  function progress(done: bigint, total: bigint | undefined, message: string): void;
}

declare module "agentos:plugin/files@1.0.0" {
  function setExecutable(path: string, executable: boolean): void;
}

declare module "agentos:plugin/events@1.0.0" {
  function publish(topic: string, payload: string): void;
}

declare module "agentos:plugin/timers@1.0.0" {
  function schedule(id: string, due: bigint): void;
  function cancel(id: string): void;
}

declare module "agentos:plugin/models@1.0.0" {
  function complete(request: string): string;
  function embed(request: string): string;
}

declare module "agentos:plugin/commands@1.0.0" {
  type CommandOutput = { status: number; stdout: Uint8Array; stderr: Uint8Array };
  function run(request: string, stdin: Uint8Array): CommandOutput;
}

declare module "agentos:plugin/tools@1.0.0" {
  function call(name: string, given: string): string;
  function available(): string;
}

declare module "wasi:filesystem/preopens@0.2.12" {
  interface Stat {
    type: string;
    size: bigint;
    dataModificationTimestamp?: { seconds: bigint; nanoseconds: number };
  }
  interface DirectoryEntryStream extends Disposable {
    readDirectoryEntry(): { type: string; name: string } | undefined;
  }
  interface Descriptor extends Disposable {
    openAt(links: object, path: string, how: object, access: object): Descriptor;
    read(length: bigint, offset: bigint): [Uint8Array<ArrayBuffer>, boolean];
    write(bytes: Uint8Array, offset: bigint): bigint;
    readDirectory(): DirectoryEntryStream;
    stat(): Stat;
    statAt(links: object, path: string): Stat;
    createDirectoryAt(path: string): void;
    removeDirectoryAt(path: string): void;
    unlinkFileAt(path: string): void;
    renameAt(path: string, mount: Descriptor, to: string): void;
  }
  function getDirectories(): [Descriptor, string][];
}

declare module "wasi:http/types@0.2.12" {
  type ErrorCode = { tag: string; val?: unknown };
  interface Pollable extends Disposable {
    ready(): boolean;
    block(): void;
  }
  interface OutputStream extends Disposable {
    subscribe(): Pollable;
    checkWrite(): bigint;
    write(bytes: Uint8Array): void;
    blockingFlush(): void;
  }
  interface InputStream extends Disposable {
    blockingRead(length: bigint): Uint8Array<ArrayBuffer>;
  }
  interface IncomingResponse extends Disposable {
    status(): number;
    headers(): Fields;
    consume(): Disposable & { stream(): InputStream };
  }
  interface FutureIncomingResponse extends Disposable {
    subscribe(): Pollable;
    get(): { val: { tag: "ok"; val: IncomingResponse } | { tag: "err"; val: ErrorCode } };
  }
  class Fields {
    append(name: string, value: Uint8Array): void;
    entries(): [string, Uint8Array][];
    [Symbol.dispose](): void;
  }
  class OutgoingBody {
    static finish(body: OutgoingBody, trailers: undefined): void;
    write(): OutputStream;
    [Symbol.dispose](): void;
  }
  class OutgoingRequest {
    constructor(headers: Fields);
    setMethod(method: { tag: "other"; val: string }): void;
    setScheme(scheme: { tag: "HTTP" | "HTTPS" }): void;
    setAuthority(authority: string): void;
    setPathWithQuery(path: string): void;
    body(): OutgoingBody;
  }
}

declare module "wasi:http/outgoing-handler@0.2.12" {
  import type { FutureIncomingResponse, OutgoingRequest } from "wasi:http/types@0.2.12";

  function handle(request: OutgoingRequest, options: undefined): FutureIncomingResponse;
}
