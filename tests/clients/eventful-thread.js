// A thread with an edit, a failure, a stop, a refusal, a plan and a worker.

import { BEFORE, EDIT, gate, modelCalling, modelPlanning } from "./dashboard-support.js";
import { lastUserMessage } from "./support.js";

const write = (path, content) => ({ tool: "files_write", arguments: { path, content } });

async function* ramble() {
  yield* ["So ", "far"];
  await gate();
}

export function eventfulOptions() {
  const planning = modelPlanning([
    { tool: "files_delete", arguments: { path: "half.txt" }, why: "Make room" },
  ]);
  const models = {
    Edit: modelCalling(EDIT),
    Fail: ({ messages }) =>
      messages.at(-1).role === "tool" ? 500 : [write("half.txt", "written\n")],
    Ramble: ramble,
    Refuse: modelCalling(write("no.txt", "unwanted\n")),
    Delegate: modelCalling({
      tool: "agent_delegate",
      arguments: { agent: "helper", task: "Multiply" },
    }),
    Multiply: modelCalling({ tool: "calculator_eval", arguments: { expression: "6 * 7" } }),
  };
  return {
    answer: (request) => (models[lastUserMessage(request)] ?? planning)(request),
    prepare(world) {
      world.write("notes.txt", BEFORE);
      world.write(`${world.home}/agents/assistant.yaml`, "instructions: Help.\nworkers: [helper]");
      world.write(`${world.home}/agents/helper.yaml`, "instructions: Work.");
    },
  };
}

/** `atQuestion` runs while each question is open. */
export async function playEventfulThread(
  { send, ended, shown, button, toggle, conversation },
  atQuestion,
) {
  await send("Edit");
  await ended(1);
  await send("Fail");
  await ended(2);
  await send("Ramble");
  await shown("So far", conversation);
  await button("Stop").click();
  await ended(3);

  await toggle("Review changes").check();
  await send("Refuse");
  await button("Deny").waitFor();
  await atQuestion?.();
  await button("Deny").click();
  await ended(4);
  await toggle("Review changes").uncheck();

  await toggle("Plan first").check();
  await send("Tidy");
  await button("Approve").waitFor();
  await atQuestion?.();
  await button("Approve").click();
  await ended(5);
  await toggle("Plan first").uncheck();

  await send("Delegate");
  await ended(6);
  await button("Undo").nth(2).waitFor();
  await conversation.getByText("2 calls, 2 at once").waitFor();
}
