// A tally: a running total against a ceiling, with an abort signal.

const SCOPES = ["completion", "total", "prompt"];

export class Budget {
  #max;
  #amountOf;
  #id;
  #parent;
  #consumed = 0;
  #controller;
  #signal;

  constructor({ max, consume, id, signal }) {
    if (typeof consume !== "function") throw new TypeError("consume must be a function");
    if (!Number.isFinite(max) || max < 0) throw new RangeError("max must be finite, and 0 or more");
    this.#max = max;
    this.#amountOf = consume;
    this.#id = typeof id === "string" ? id : crypto.randomUUID();
    this.#parent = signal;
    this.#renewSignal();
  }

  get id() { return this.#id; }
  get max() { return this.#max; }
  get consumed() { return this.#consumed; }
  get remaining() { return Math.max(0, this.#max - this.#consumed); }
  get exhausted() { return this.#consumed >= this.#max; }
  get signal() { return this.#signal; }

  start() {
    this.#renewSignal();
    this.#fireIfExhausted();
  }

  consume(value) {
    const amount = this.#amountOf(value);
    if (typeof amount !== "number" || !(amount >= 0)) {
      throw new RangeError(`an amount must be a number, 0 or more, not ${amount}`);
    }
    this.#consumed += amount;
    this.#fireIfExhausted();
  }

  clear() {
    this.#consumed = 0;
    this.#renewSignal();
  }

  #renewSignal() {
    this.#controller = new AbortController();
    const own = this.#controller.signal;
    this.#signal = this.#parent ? AbortSignal.any([this.#parent, own]) : own;
  }

  #fireIfExhausted() {
    if (this.exhausted) this.#controller.abort(new DOMException("budget exhausted", "AbortError"));
  }
}

export const createBudget = (options) => new Budget(options);

export function createTokenBudget({ scope = "completion", ...options }) {
  if (!SCOPES.includes(scope)) throw new RangeError(`scope must be one of ${SCOPES.join(", ")}`);
  return new Budget({ ...options, consume: (usage) => usage[scope] });
}
