// Sorts a CLI's own error messages. Never give it the model's words or a command's output: they may say anything.
import { parseDuration } from '../base/time.ts';
import type { Failure } from './adapter.ts';

/** Some providers send these with the status of a rate limit, but no wait ends them. */
const unpaid = /insufficient.quota|quota exceeded\. check|current quota|credit balance|billing.error|\b402 /i;
const limited = /\b(429|529)\b|rate.?limit|usage.limit|too many requests|overloaded/i;
const loggedOut =
  /\b40[13]\b|unauthori[sz]ed|authenticat|api.?key|\/login|(log|logged|sign) in\b|refresh token|missing environment variable/i;

/** Codex prints the reset on the local clock, cut to the minute, and with no date if it is today. */
function clockTime(message: string, nowMs: number): number | undefined {
  const [, day, clock] = /try again at (?:(\w+ \d+\w\w, \d{4}) )?(\d+:\d\d [AP]M)/i.exec(message) ?? [];
  const date = day?.replace(/(?<=\d)[a-z]{2}/, '') ?? new Date(nowMs).toDateString();
  return (clock && Date.parse(`${date} ${clock}`) + 60_000) || undefined;
}

function resetOf(message: string, nowMs: number): number | undefined {
  const [, delay = ''] = /(?:try again|retry) (?:in|after) ~?((?:\d+(?:\.\d+)? ?[a-z]+ ?)+)/i.exec(message) ?? [];
  const delayMs = parseDuration(delay);
  return delayMs === undefined ? clockTime(message, nowMs) : nowMs + delayMs;
}

export function failureOf(detail: string, nowMs: number = Date.now()): Failure {
  // A port or a path may look like a status.
  const words = detail.replace(/https?:\/\/\S+/g, '');
  if (unpaid.test(words)) return { kind: 'login', detail };
  if (limited.test(words)) return { kind: 'rate-limit', detail, resetsAt: resetOf(words, nowMs) };
  return { kind: loggedOut.test(words) ? 'login' : 'failed', detail };
}
