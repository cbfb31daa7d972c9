// A flow engine with a budget gate, parallel steps and resuming. Its journal is a JSON Lines file.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isAbove, isPriced, parseHeader, spendOf, totalSpend } from "./spend.mjs";

const dayFormats = new Map(); // Making one takes far longer than a whole run.

/**
 * Runs the flow once, and gives {refusals, journal}. `host.perform(id)` does one attempt, and
 * gives {ok, tokensInput, tokensOutput, tokensCacheRead, tokensCacheWrite}, or a promise of that.
 * Runs of one flow must not overlap.
 */
export const runFlow = (flow, host) => execute(flow, host, false);

/** The same for the flow's last unfinished run, after a kill or a `wait`. */
export const resumeFlow = (flow, host) => execute(flow, host, true);

async function execute(flow, host, isResumed) {
  const limit = flow.budget === undefined ? { window: "run" } : parseHeader(flow.budget);
  if (!limit) return { refusals: [{ kind: "budget_syntax_invalid" }], journal: [] };
  const steps = flow.steps.map((step, index) => ({
    ...step,
    needs: step.needs ?? (index ? [flow.steps[index - 1].id] : []),
    model: ["llm", "agent"].includes(step.type)
      ? step.model ?? flow.model ?? host.defaultModel
      : undefined,
  }));
  const models = [...new Set(steps.map((step) => step.model))].filter((name) => name !== undefined);
  const refusals = models
    .filter((model) => !isPriced(model))
    .map((model) => ({ kind: "budget_missing_price", model }));
  if (refusals.length) return { refusals, journal: [] };
  for (const model of models) await host.probe(model);

  const run = new Run(flow, limit, host);
  if (isResumed) run.resume();
  else run.write("run.started", { budget: flow.budget });
  await run.advance(steps);
  return { refusals, journal: run.entries() };
}

/** All that a run knows is in the journal, so a resumed one needs nothing else. */
class Run {
  constructor(flow, limit, host) {
    Object.assign(this, { name: flow.name, limit, host });
    this.path = join(host.stateDir, "journal.jsonl");
    this.ofFlow = readJournal(this.path).filter((entry) => entry.flow === flow.name);
    this.id = `${flow.name}#${this.ofFlow.length}`;
  }

  resume() {
    const ids = (type) => this.ofFlow.filter((each) => each.type === type).map((e) => e.run_id);
    const finished = new Set(ids("run.completed"));
    this.id = ids("run.started").findLast((id) => !finished.has(id));
    if (!this.id) throw new Error(`flow ${this.name} has no unfinished run`);
    this.write("run.resumed");
  }

  async advance(steps) {
    const running = new Map();
    const ready = () => steps.filter((step) => !running.has(step) && this.isReady(step));
    const hasFailed = () => steps.some((step) => this.hasFailed(step));
    let refusal;
    for (;;) {
      for (const step of ready().filter(({ type }) => type !== "wait")) {
        if (hasFailed() || (refusal ??= this.refusal())) break;
        running.set(step, this.attempt(step).finally(() => running.delete(step)));
      }
      if (!running.size) break;
      await Promise.race(running.values());
    }
    if (hasFailed()) return this.write("run.completed", { completionReason: "step_failed" });
    if (refusal) return this.write("run.completed", { completionReason: refusal.kind, refusal });
    const waits = ready().map((step) => step.id);
    if (waits.length) return this.write("run.parked", { steps: waits });
    const isDone = steps.every((step) => this.isDone(step.id));
    if (!isDone) throw new Error(`flow ${this.name} has needs that cannot be met`);
    return this.write("run.completed", { completionReason: "success" });
  }

  async attempt(step) {
    const { id, model, needs } = step;
    const attempt = this.entries("step.spawned", id).length + 1;
    const startMs = this.write("step.spawned", { id, attempt, needs }).at_ms;
    const result = await this.host.perform(id);
    const spend = spendOf(model, result, this.host.nowMs() - startMs);
    const status = result.ok ? "success" : "failed";
    this.write("step.completed", { id, attempt, status, model, spend });
  }

  isReady(step) {
    return !this.isDone(step.id) && step.needs.every((id) => this.isDone(id));
  }

  /** A run that parked is only ever looked at again by a resume, which ends its waits. */
  isDone(id) {
    return (
      this.entries("step.completed", id).some((entry) => entry.status === "success") ||
      this.entries("run.parked").some((entry) => entry.steps.includes(id))
    );
  }

  /** An attempt that a kill cut short has no `step.completed`, and uses up no retry. */
  hasFailed({ id, retries = 0 }) {
    return !this.isDone(id) && this.entries("step.completed", id).length > retries;
  }

  /** The gate: nothing if the next attempt may start. */
  refusal() {
    const { limit, host } = this;
    let booked = this.entries("step.completed");
    if (limit.window === "day") {
      const today = dayOf(host.nowMs(), host.zone);
      booked = this.ofFlow.filter((entry) => entry.spend && dayOf(entry.at_ms, host.zone) === today);
    }
    const totals = totalSpend(booked);
    if (!isAbove(totals, limit)) return undefined;
    const crossing = booked.find((_, n) => isAbove(totalSpend(booked.slice(0, n + 1)), limit));
    const step = crossing.run_id === this.id ? crossing.id : null;
    return { kind: "budget_exceeded", step, totals, limit };
  }

  entries(type, id) {
    const fits = (value, wanted) => wanted === undefined || value === wanted;
    return this.ofFlow.filter((e) => e.run_id === this.id && fits(e.type, type) && fits(e.id, id));
  }

  write(type, fields) {
    const entry = { type, run_id: this.id, at_ms: this.host.nowMs(), flow: this.name, ...fields };
    appendFileSync(this.path, `${JSON.stringify(entry)}\n`);
    this.ofFlow.push(entry);
    return entry;
  }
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
