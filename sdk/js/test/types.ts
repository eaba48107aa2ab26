// Checked by the compiler and never run: each expected error must really be one.

import { arg, commands, context, Output, on, plugin, service, tool } from "#agentos";

const order = tool(
  {
    arguments: {
      item: arg.string(),
      count: arg.integer().default(1),
      size: arg.choice(["small", "large"]).optional(),
      boxes: arg.list(arg.object({ label: arg.string().default("") })).default([{}]),
    },
  },
  (given) => given,
);

order({ item: "tea" }) satisfies {
  item: string;
  count: number;
  size?: "small" | "large";
  boxes: { label: string }[];
};
// @ts-expect-error `item` is required.
order({ count: 2 });
// @ts-expect-error It is not one of the choices.
order({ item: "tea", size: "huge" });
// @ts-expect-error An optional argument may be absent.
order({ item: "tea" }).size.length;

const add = tool({}, (_, state: { count: number }) => ++state.count);
const heard = on("plugin.*", ({ topic }) => topic);

plugin({ tools: { order }, handlers: [heard] });
service({ start: () => ({ count: 0 }), tools: { add, order }, health: ({ count }) => count });
// @ts-expect-error The tool needs its state.
add({});
// @ts-expect-error Only a service has state.
plugin({ tools: { add } });
// @ts-expect-error The state is not what the tool takes.
service({ start: () => "none", tools: { add } });

const recall = tool(
  {
    effect: "read",
    context: true,
    arguments: { message: arg.string(), deep: arg.boolean().optional().confirm() },
  },
  (given) => given,
);

recall({ message: "hello" }) satisfies { message: string; deep?: boolean };
plugin({ tools: { recall }, cache: true, knowledge: true });
context.current() satisfies { timers_fire?: boolean; origin?: string | null };
commands.run(["make"], { stream: true });
// @ts-expect-error It is a flag.
commands.run(["make"], { stream: "yes" });

const returns = arg.object({
  size: arg.choice(["small", "large"]),
  first: arg.string().nullable(),
  tags: arg.list(arg.string()).optional(),
});
const plain = tool({ returns }, () => ({ size: "small", first: null }));
const described = tool({ returns, arguments: { text: arg.string() } }, async ({ text }) => {
  return new Output("1 word", { size: "large", first: text, tags: [] });
});
const counted = tool({ returns: arg.integer() }, (_, state: { count: number }) => state.count);

plain({}).size satisfies "small";
(await described({ text: "a" })).data.first satisfies string;
plugin({ tools: { plain, described } });
service({ start: () => ({ count: 0 }), tools: { counted } });
tool({ returns: arg.json() }, () => new Output("anything", [1]));
// @ts-expect-error `first` is required.
tool({ returns }, () => ({ size: "small" }));
// @ts-expect-error The size is not one of the choices.
tool({ returns }, async () => new Output("", { size: "huge", first: null }));
// @ts-expect-error A tool that declares its data must return some.
tool({ returns }, () => {});
// @ts-expect-error Only a nullable value may be null.
tool({ returns: arg.integer() }, () => null);
// @ts-expect-error An object with the same fields is not an Output.
tool({ returns: arg.integer() }, () => ({ text: "one", data: 1 }));
// @ts-expect-error The data cannot be left out.
tool({ returns: arg.integer().optional() }, () => 1);
