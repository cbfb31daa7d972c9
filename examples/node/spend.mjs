// Limits, prices and sums. Money is whole microdollars until an entry is written.

// Cents per million tokens: [input, output, cache read, cache write].
const PRICES = new Map([
  ["claude-sonnet-4-6", [300, 1500, 30, 375]],
  ["claude-opus-4-7", [500, 2500, 50, 625]],
  ["codex-medium", [200, 800]],
  ["codex-large", [500, 2000]],
]);
const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

const microdollars = (dollars) => Math.round(dollars * 1e6);

export const isPriced = (model) => PRICES.has(model);

export function spendOf(model, usage, wallclock_ms) {
  const { tokensInput = 0, tokensOutput = 0, tokensCacheRead = 0, tokensCacheWrite = 0 } = usage;
  const [input, output, read = input, write = input] = PRICES.get(model) ?? [0, 0];
  const hundredths =
    (tokensInput - tokensCacheRead - tokensCacheWrite) * input +
    tokensCacheRead * read +
    tokensCacheWrite * write +
    tokensOutput * output;
  return {
    tokens_input: tokensInput,
    tokens_output: tokensOutput,
    tokens_cache_read: tokensCacheRead,
    tokens_cache_write: tokensCacheWrite,
    dollars: Math.ceil(hundredths / 100) / 1e6,
    wallclock_ms,
  };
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
export function parseHeader(header) {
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

/** A total equal to its limit goes on. */
export function isAbove(totals, limit) {
  const { dollars = Infinity, tokens = Infinity, wallclock_ms = Infinity } = limit;
  return (
    microdollars(totals.dollars) > microdollars(dollars) ||
    totals.tokens_input + totals.tokens_output > tokens ||
    totals.wallclock_ms > wallclock_ms
  );
}
