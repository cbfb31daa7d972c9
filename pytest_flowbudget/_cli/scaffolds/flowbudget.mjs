// Speaks pytest-flowbudget's protocol, version 1, so that an adapter is only a mapping.
// No dependencies; Node 20 or later. Written by `flowbudget init --node`: no need to edit it.
import { readSync, writeSync } from "node:fs";

// Stdout is the protocol's. Import this module first, and all logging goes to stderr.
// It is written at once, since whatever Node has only queued is lost at an exit.
process.stdout.write = process.stderr.write = (data, ...rest) => {
  writeAll(2, Buffer.from(data, typeof rest[0] === "string" ? rest[0] : undefined));
  if (typeof rest.at(-1) === "function") process.nextTick(rest.at(-1));
  return true;
};

const MEMBERS = [
  "run_flow", "create_guard", "create_budget", "create_token_budget", "create_controller",
  "any_signal", "read_usage", "total_spend", "lifetime", "resume_flow",
];
const DECLARATIONS = [
  "unsupported", "features", "prices", "cache_prices", "stops_at_limit", "day_window",
  "dollar_step", "guide", "exports",
];
const GIVES_DATA = ["run_flow", "resume_flow", "read_usage", "total_spend"];
const NATIVE = {
  create_controller: () => new AbortController(),
  any_signal: (signals) => AbortSignal.any(signals),
};
const DEEPEST = 50;

const objects = new Map();
const numbers = new Map();
const kitFunctions = new WeakSet();
const answers = new Map();
const awaited = new Map(); // By id, what settles each promise of `performAsync`.
let adapter;
let lastNumber = 0;
let mayOverlap = false; // Only in a flow with `needs` does the kit hold an answer back.
let pollTimer;
let toldTime; // From the kit's last message, if the clock stands still until its next.

/** Answers the kit until it closes stdin. Members may be in camelCase or snake_case, and async. */
export async function serve(members) {
  adapter = members;
  const refusals = declared("refusal_errors") ?? [];
  send({
    type: "hello",
    protocol: 1,
    members: MEMBERS.filter((name) => declared(name) ?? NATIVE[name]),
    refusal_errors: refusals.map((error) => error.name ?? error),
    ...Object.fromEntries(DECLARATIONS.map((name) => [name, encode(declared(name)) ?? undefined])),
  });
  for (;;) {
    const message = receive();
    if (isAnswer(message)) continue; // To an attempt that the engine did not wait for.
    await answer(message, false);
    awaited.clear();
    answers.clear();
    // Timers cannot run while this loop waits for stdin, so give them a turn now and then.
    if (message.type === "forget") await new Promise(setImmediate);
  }
}

const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const declared = (name) => adapter[camelCase(name)] ?? adapter[name];
const isAnswer = ({ type }) => type === "result" || type === "error";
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
    if (typeof result?.then !== "function" || isSignal(result)) return succeed(result);
    // Inside a callback nothing can be awaited; the work goes on once the callback returns.
    const settled = Promise.resolve(result);
    return isNested ? succeed(null) : settled.then(succeed).catch(fail);
  } catch (error) {
    return fail(error);
  }
}

function perform({ type, object, method, args, fields, field, value }) {
  const target = objects.get(object);
  if (type === "get") return fields.map(([number, name]) => read(objects.get(number), name));
  if (type === "set") return void (target[field] = decode(value));
  const given = args.map(decode);
  if (["charge", "create_guard", "lifetime"].includes(method)) given.forEach(addCamelCase);
  if (["run_flow", "resume_flow"].includes(method)) {
    mayOverlap = given[0].steps?.some((step) => step.needs);
    addCamelCase(given[1]);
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

function ask(number, args) {
  const id = ++lastNumber;
  send({ type: "call", id, function: number, args: encode(args) });
  return id;
}

function callKit(number, args) {
  const id = ask(number, args);
  while (!answers.has(id)) {
    const message = receive();
    if (!isAnswer(message)) answer(message, true);
    else answers.set(message.id, message);
  }
  return takeAnswer(id);
}

async function callKitAsync(number, args, roundTrip) {
  if (!mayOverlap) return callKit(number, args);
  const id = ask(number, args);
  setImmediate(poll, roundTrip);
  await new Promise((resolve) => awaited.set(id, resolve));
  awaited.delete(id);
  return takeAnswer(id);
}

/** Reading stdin blocks. A call that is answered at once takes in the answers ahead of its own. */
function poll(roundTrip) {
  clearTimeout(pollTimer);
  if (!awaited.size) return;
  if (!answers.size) roundTrip();
  // One at a time, so that the engine meets attempts in the order of their release.
  awaited.get(answers.keys().next().value)?.();
  pollTimer = setTimeout(poll, 1, roundTrip);
}

function takeAnswer(id) {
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
  if (Array.isArray(value) || value instanceof Set) {
    return Array.from(value, (item) => encode(item, false, depth + 1));
  }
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
  const performNumber = value.perform?.$function;
  for (const key of Object.keys(value)) value[key] = decode(value[key]);
  return kitFunctions.has(value.now_ms) ? completeWorld(value, performNumber) : value;
}

function completeWorld(world, performNumber) {
  const askTheTime = world.now_ms;
  world.now_ms = () => toldTime ?? askTheTime();
  world.perform_async = (...args) => callKitAsync(performNumber, args, askTheTime);
  kitFunctions.add(world.now_ms).add(world.perform_async);
  return world;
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
  const message = JSON.parse(line);
  toldTime = message.now_ms;
  return message;
}

function send(message) {
  writeAll(1, Buffer.from(`${JSON.stringify(message)}\n`));
}

function writeAll(file, data) {
  for (let sent = 0; sent < data.length; ) sent += retrying(() => writeSync(file, data, sent));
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
