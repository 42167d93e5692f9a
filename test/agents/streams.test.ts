import fc from 'fast-check';
import { expect, test } from 'vitest';
import { failureOf } from '../../src/agents/failure.ts';
import { adapters } from '../../src/agents/index.ts';

test.for([
  ['API Error: Request rejected (429)', 'rate-limit', undefined],
  ['Rate limit reached for requests. Please try again in 6m0s.', 'rate-limit', 360_000],
  ['Rate limit reached on tokens per min. Please try again in 1.5s. Visit https://example.org', 'rate-limit', 1500],
  ['You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.', 'rate-limit', 2_520_000],
  ['429 You exceeded your current quota, please check your plan', 'login', undefined],
  ['Credit balance is too low', 'login', undefined],
  ['Not logged in · Please run /login', 'login', undefined],
  ['No API key found for anthropic.', 'login', undefined],
  ['unexpected status 500, url: http://127.0.0.1:429/v1/401/responses', 'failed', undefined],
  ['prompt is too long: 201429 tokens > 200000 maximum', 'failed', undefined],
])('"%s" counts as %s', ([message, kind, resetsAt]) => {
  expect(failureOf(message, 0)).toEqual({ kind, detail: message, resetsAt });
});

const types = ['system', 'stream_event', 'assistant', 'user', 'result', 'rate_limit_event', 'thread.started'];
types.push('item.completed', 'turn.completed', 'turn.failed', 'error', 'session', 'message_end');
const keys = ['message', 'usage', 'content', 'event', 'item', 'modelUsage', 'id', 'role', 'error', 'cost', 'total'];
keys.push('input', 'input_tokens', 'cached_input_tokens', 'inputTokens', 'total_cost_usd');
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, fc.oneof(fc.integer(), fc.constantFrom(null, 'assistant', '7', 1.5)), {
    weight: 3,
    arbitrary: fc.dictionary(fc.constantFrom(...keys), tie('value'), { minKeys: 3, maxKeys: 5 }),
  }),
}));
const event = fc
  .noShrink(fc.tuple(fc.constantFrom(...types), value))
  .map(([type, rest]) => JSON.stringify({ ...rest, type }));

test.for(['claude', 'codex', 'pi'])('no stream makes the reader of %s throw, or gives the budget a refund', (name) => {
  fc.assert(
    fc.property(fc.array(fc.oneof({ weight: 9, arbitrary: event }, fc.string()), { maxLength: 5 }), (lines) => {
      const reader = adapters[name].reader(null, { HOME: '/nonexistent' });
      for (const line of lines) reader.line(line);
      const { tokens = 0, cacheReadTokens = 0, cost } = reader.summary({ exitCode: 0, tail: '' }).usage ?? {};
      for (const count of [tokens, cacheReadTokens]) expect(Number.isSafeInteger(count) && count >= 0).toBe(true);
      expect(Number.isFinite(cost ?? 0) && (cost ?? 0) >= 0).toBe(true);
    }),
    { numRuns: 100 },
  );
});

test("what the model or a command says about limits and logins is not the CLI's failure", () => {
  const words = '429 rate limit, 401 please /login';
  const content = [{ type: 'text', text: words, content: words }];
  const streams = {
    claude: ['assistant', 'user'].map((type) => ({ type, message: { id: 'one', content } })),
    codex: [{ type: 'item.completed', item: { type: 'agent_message', text: words } }],
    pi: ['assistant', 'toolResult'].map((role) => ({ type: 'message_end', message: { role, content } })),
  };
  for (const [name, events] of Object.entries(streams)) {
    for (const exitCode of [0, 1]) {
      const reader = adapters[name].reader(null, { HOME: '/nonexistent' });
      for (const each of events) expect(reader.line(JSON.stringify(each))).toContain(words);
      const { failure, usage } = reader.summary({ exitCode, tail: words });
      expect({ kind: failure?.kind, usage }).toEqual({ kind: undefined, usage: null });
    }
  }
});
