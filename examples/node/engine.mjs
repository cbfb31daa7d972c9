// A flow engine with a budget gate. Money is whole microdollars until an entry is written.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

// Dollars per million tokens, which is also microdollars per token: [input, output].
const PRICES = new Map([
  ["claude-sonnet-4-6", [3, 15]],
  ["claude-opus-4-7", [5, 25]],
  ["codex-medium", [2, 8]],
  ["codex-large", [5, 20]],
]);
const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const dayFormats = new Map(); // Making one takes far longer than a whole run.

const microdollars = (dollars) => Math.round(dollars * 1e6);

/**
 * Runs the flow once, and gives {refusals, journal}. `perform(stepId)` does one attempt, and gives
 * {ok, tokensInput, tokensOutput}. Runs of one flow must not overlap.
 */
export async function runFlow(flow, { perform, probe, nowMs, zone, stateDir, defaultModel }) {
  const limit = flow.budget === undefined ? { window: "run" } : parseHeader(flow.budget);
  const steps = flow.steps.map((step) => ({
    ...step,
    model: step.type === "deterministic" ? undefined : step.model ?? flow.model ?? defaultModel,
  }));
  const models = [...new Set(steps.map((step) => step.model))].filter((name) => name !== undefined);
  const refusals = preflight(limit, models);
  if (refusals.length) return { refusals, journal: [] };
  for (const model of models) await probe(model);

  const path = join(stateDir, "journal.jsonl");
  const earlier = limit.window === "day" ? readJournal(path) : [];
  const journal = [];
  const write = (type, fields) => {
    const entry = { type, at_ms: nowMs(), flow: flow.name, ...fields };
    appendFileSync(path, `${JSON.stringify(entry)}\n`);
    journal.push(entry);
  };
  const end = (completionReason, refusal) => {
    write("run.completed", { completionReason, refusal });
    return { refusals, journal };
  };
  const inWindow = () => {
    if (limit.window === "run") return journal;
    const today = dayOf(nowMs(), zone);
    return [...earlier, ...journal].filter(
      (entry) => entry.spend && entry.flow === flow.name && dayOf(entry.at_ms, zone) === today,
    );
  };

  write("run.started", { budget: flow.budget });
  let lastStep = null;
  for (const { id, model, retries = 0 } of steps) {
    for (let attempt = 1; ; attempt++) {
      const totals = totalSpend(inWindow());
      if (isAbove(totals, limit)) {
        return end("budget_exceeded", { kind: "budget_exceeded", step: lastStep, totals, limit });
      }
      write("step.spawned", { id, attempt });
      const startMs = nowMs();
      const result = await perform(id);
      const status = result.ok ? "success" : "failed";
      const spend = spendOf(model, result, nowMs() - startMs);
      write("step.completed", { id, attempt, status, model, spend });
      lastStep = id;
      if (result.ok) break;
      if (attempt > retries) return end("step_failed");
    }
  }
  return end("success");
}

/** Older writers leave `spend` out, and those steps count for nothing. */
export function totalSpend(entries) {
  const spends = entries.filter((entry) => entry.type === "step.completed" && entry.spend);
  const sum = (field, exact = Number) =>
    spends.reduce((total, { spend }) => total + exact(spend[field]), 0);
  return {
    tokens_input: sum("tokens_input"),
    tokens_output: sum("tokens_output"),
    dollars: sum("dollars", microdollars) / 1e6,
    wallclock_ms: sum("wallclock_ms"),
  };
}

/** Gives {window, dollars, tokens, wallclock_ms}, without what is not limited; or null. */
function parseHeader(header) {
  if (typeof header === "string") {
    const match = /^\$(\d+(?:\.\d{1,6})?)\/(run|day)$/.exec(header);
    return match && { window: match[2], dollars: Number(match[1]) };
  }
  const { dollars, tokens, wallclock, ...unknown } = header ?? {};
  const time = typeof wallclock === "string" && /^(\d+)(ms|s|m|h)$/.exec(wallclock);
  const isValid =
    [dollars, tokens, wallclock].some((value) => value !== undefined) &&
    Object.keys(unknown).length === 0 &&
    (dollars === undefined || (Number.isFinite(dollars) && dollars >= 0)) &&
    (tokens === undefined || (Number.isInteger(tokens) && tokens >= 0)) &&
    (wallclock === undefined || time);
  const wallclock_ms = time ? time[1] * UNIT_MS[time[2]] : undefined;
  return isValid ? { window: "run", dollars, tokens, wallclock_ms } : null;
}

function preflight(limit, models) {
  if (!limit) return [{ kind: "budget_syntax_invalid" }];
  const unpriced = models.filter((model) => !PRICES.has(model));
  return unpriced.map((model) => ({ kind: "budget_missing_price", model }));
}

function spendOf(model, { tokensInput, tokensOutput }, wallclock_ms) {
  const [input, output] = model === undefined ? [0, 0] : PRICES.get(model);
  const dollars = (tokensInput * input + tokensOutput * output) / 1e6;
  return { tokens_input: tokensInput, tokens_output: tokensOutput, dollars, wallclock_ms };
}

/** A total equal to its limit goes on. */
function isAbove(totals, { dollars = Infinity, tokens = Infinity, wallclock_ms = Infinity }) {
  return (
    microdollars(totals.dollars) > microdollars(dollars) ||
    totals.tokens_input + totals.tokens_output > tokens ||
    totals.wallclock_ms > wallclock_ms
  );
}

function dayOf(epochMs, timeZone) {
  if (!dayFormats.has(timeZone)) {
    dayFormats.set(timeZone, new Intl.DateTimeFormat("en", { timeZone }));
  }
  return dayFormats.get(timeZone).format(epochMs);
}

function readJournal(path) {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}
