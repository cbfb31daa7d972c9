// Speaks pytest-flowbudget's protocol, version 1, so that an adapter is only a mapping.
// No dependencies; Node 20 or later. Written by `flowbudget init --node`: no need to edit it.
import { Console } from "node:console";
import { readSync, writeSync } from "node:fs";

// Stdout is the protocol's. Import this module first, and all logging goes to stderr.
globalThis.console = new Console(process.stderr);

const MEMBERS = [
  "run_flow", "create_guard", "create_budget", "create_token_budget", "create_controller",
  "any_signal", "read_usage", "total_spend", "lifetime",
];
const GIVES_DATA = ["run_flow", "read_usage", "total_spend"];
const NATIVE = {
  create_controller: () => new AbortController(),
  any_signal: (signals) => AbortSignal.any(signals),
};
const DEEPEST = 50;

const objects = new Map();
const numbers = new Map();
const kitFunctions = new WeakSet();
const answers = new Map();
let adapter;
let lastNumber = 0;

/** Answers the kit until it closes stdin. Members may be in camelCase or snake_case, and async. */
export async function serve(members) {
  adapter = members;
  const refusals = declared("refusal_errors") ?? [];
  send({
    type: "hello",
    protocol: 1,
    members: MEMBERS.filter((name) => declared(name) ?? NATIVE[name]),
    unsupported: [...(declared("unsupported") ?? [])],
    prices: declared("prices"),
    refusal_errors: refusals.map((error) => error.name ?? error),
    stops_at_limit: declared("stops_at_limit"),
    guide: declared("guide"),
    exports: declared("exports"),
  });
  for (;;) {
    const message = receive();
    await answer(message, false);
    // Timers cannot run while this loop waits for stdin, so give them a turn now and then.
    if (message.type === "forget") await new Promise(setImmediate);
  }
}

const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const declared = (name) => adapter[camelCase(name)] ?? adapter[name];
const isSignal = (value) => "aborted" in value && "addEventListener" in value;

/** A plain result is sent at once, so that the kit can tell a listener that is called late. */
function answer({ id, ...request }, isNested) {
  if (request.type === "forget") return forget();
  const isMember = request.type === "call" && !("object" in request);
  const isObject = isMember && !GIVES_DATA.includes(request.method);
  const succeed = (value) => send({ type: "result", id, value: encode(value, isObject) });
  const fail = (error) => send({ type: "error", id, error: describe(error) });
  try {
    const result = perform(request);
    if (!(result instanceof Promise)) return succeed(result);
    // Inside a callback nothing can be awaited; the work goes on once the callback returns.
    return isNested ? succeed(null) : result.then(succeed).catch(fail);
  } catch (error) {
    return fail(error);
  }
}

function perform({ type, object, method, args, fields, field, value }) {
  const target = objects.get(object);
  if (type === "get") return fields.map(([number, name]) => read(objects.get(number), name));
  if (type === "set") return void (target[field] = decode(value));
  const given = args.map(decode);
  if (["run_flow", "charge", "create_guard", "lifetime"].includes(method)) {
    given.slice(method === "run_flow" ? 1 : 0).forEach(addCamelCase);
  }
  if (!target) return (declared(method) ?? NATIVE[method]).apply(adapter, given);
  if (method === "add_listener" && isSignal(target)) {
    return target.addEventListener("abort", () => given[0]());
  }
  return target[method](...given);
}

function read(target, name) {
  const value = target[name];
  if (name === "signal" && Object(value) === value) register(value);
  return value;
}

function addCamelCase(value) {
  for (const [name, member] of Object.entries(value)) value[camelCase(name)] = member;
  return value;
}

function forget() {
  objects.clear();
  numbers.clear();
}

function callKit(number, args) {
  const id = ++lastNumber;
  send({ type: "call", id, function: number, args: encode(args) });
  while (!answers.has(id)) {
    const message = receive();
    if (message.type === "result" || message.type === "error") answers.set(message.id, message);
    else answer(message, true);
  }
  const { error, value } = answers.get(id);
  answers.delete(id);
  if (error) throw decode({ $error: error });
  return value?.tokens_input === undefined ? decode(value) : addCamelCase(value);
}

const introduced = new WeakSet();

function register(object) {
  if (!numbers.has(object)) {
    numbers.set(object, ++lastNumber);
    objects.set(lastNumber, object);
    introduced.delete(object);
  }
}

function reference(object) {
  const $object = numbers.get(object);
  if (introduced.has(object)) return { $object };
  introduced.add(object);
  if (isSignal(object)) {
    return { $object, methods: ["add_listener"], fields: ["aborted", "reason"] };
  }
  const members = new Map();
  const above = Object.getPrototypeOf;
  for (let layer = object; layer && layer !== Object.prototype; layer = above(layer)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(layer))) {
      const isMethod = typeof value === "function" && !kitFunctions.has(value);
      if (name !== "constructor" && !members.has(name)) members.set(name, isMethod);
    }
  }
  const names = (wanted) => [...members.keys()].filter((name) => members.get(name) === wanted);
  return { $object, methods: names(true), fields: names(false) };
}

function encode(value, isObject = false, depth = 0) {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) {
    return { $number: String(value) };
  }
  if (typeof value === "function") return null;
  if (typeof value !== "object" || value === null) return value ?? null;
  if (depth > DEEPEST) throw new TypeError("a result refers to itself, or is nested too deep");
  if (isObject) register(value);
  if (numbers.has(value)) return reference(value);
  if (value instanceof Error || value.name === "AbortError") {
    return { $error: describe(value, false) };
  }
  if (typeof value.toJSON === "function") return encode(value.toJSON(), false, depth + 1);
  if (Array.isArray(value)) return value.map((item) => encode(item, false, depth + 1));
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  const present = entries.filter(([, item]) => item !== undefined);
  return Object.fromEntries(present.map(([key, item]) => [key, encode(item, false, depth + 1)]));
}

function decode(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(decode);
  if ("$object" in value) return objects.get(value.$object);
  if ("$number" in value) return (/\d/.test(value.$number) ? BigInt : Number)(value.$number);
  if ("$error" in value) {
    return Object.assign(new Error(value.$error.message), { name: value.$error.name });
  }
  if ("$function" in value) {
    const call = (...args) => callKit(value.$function, args);
    kitFunctions.add(call);
    return call;
  }
  for (const key of Object.keys(value)) value[key] = decode(value[key]);
  return value;
}

function describe(error, withStack = true) {
  const isItsClass = (type) => typeof type === "function" && error instanceof type;
  // A class that extends Error and sets no name is known by the class's.
  const ownName = error?.name === "Error" ? error.constructor.name : error?.name;
  const name = declared("refusal_errors")?.find(isItsClass)?.name ?? ownName ?? "Error";
  const frames = withStack ? String(error?.stack ?? "").split("\n") : [];
  const isTheirs = (frame) => !frame.includes(import.meta.url) && !frame.includes("node:");
  const stack = frames.filter(isTheirs).join("\n");
  return { name, message: String(error?.message ?? error), stack };
}

// Blocking reads and writes, since a listener or `world.perform` has to return before we go on.
const chunk = Buffer.alloc(1 << 16);
let unread = "";

function receive() {
  while (!unread.includes("\n")) {
    const size = retrying(() => readSync(0, chunk));
    if (size === 0) process.exit(0);
    unread += chunk.toString("latin1", 0, size); // The kit sends only ASCII.
  }
  const end = unread.indexOf("\n");
  const line = unread.slice(0, end);
  unread = unread.slice(end + 1);
  return JSON.parse(line);
}

function send(message) {
  const data = Buffer.from(`${JSON.stringify(message)}\n`);
  for (let sent = 0; sent < data.length; ) sent += retrying(() => writeSync(1, data, sent));
}

function retrying(transfer) {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (error.code === "EOF" || error.code === "EPIPE") process.exit(0);
      if (error.code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}
