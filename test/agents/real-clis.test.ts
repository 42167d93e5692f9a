import { describe, expect, test } from 'vitest';
import { sourceOf, untilState } from '../support/factory.ts';
import { answerTokens, answerUsage, refusal, steps } from './fake-model.ts';
import { adapters, apiKey, ledgerOf, openAgent } from './real-agents.ts';

/** A limit that ends at `seconds`, as each CLI's provider tells it. */
const limitUntil = {
  claude: (seconds) =>
    refusal(
      429,
      { type: 'rate_limit_error', message: 'Slow down' },
      {
        'anthropic-ratelimit-unified-representative-claim': 'five_hour',
        'anthropic-ratelimit-unified-status': 'rejected',
        'anthropic-ratelimit-unified-reset': String(seconds),
      },
    ),
  codex: (seconds) => refusal(429, { type: 'usage_limit_reached', message: 'Slow down', resets_at: seconds }),
  pi: () =>
    refusal(429, { type: 'rate_limit_error', message: 'Please try again in 20m.' }, { 'x-should-retry': 'false' }),
};

describe.each(adapters)('%s', (adapter) => {
  test('takes a note to a merged commit under the default permissions, and the factory stops itself', async () => {
    const work = steps(
      'sh setup.sh',
      'touch ~/outside',
      'echo MIT > LICENCE',
      'sh check.sh && echo checked',
      'git add -A && git commit -m "Add a licence"',
      'lull report done "Added the licence"',
    );
    const tool = 'setup = sh setup.sh\ngate = sh check.sh';
    const { desk, model } = await openAgent(adapter, work, { grace: '500ms', tool });
    await desk.json('start');
    await desk.untilOff();
    expect(await desk.git(`${desk.home}/als`, 'show', 'main:LICENCE')).toBe('MIT');
    expect(model.requests.map(({ key }) => key)).toEqual(Array(7).fill(apiKey));
    expect(model.requests[6].results.join()).toMatch(/ready[\s\S]*checked[\s\S]*Accepted/);
    // pi has no permission system.
    expect(desk.read('outside') !== undefined).toBe(adapter === 'pi');
    const tokens = 7 * answerTokens;
    expect(await desk.receipts()).toMatchObject([{ reason: 'idle', mergedCount: 1, prompts: 1, tokens }]);
    const cost = adapter === 'codex' ? null : expect.closeTo(0.0063, 5);
    expect(await ledgerOf(desk)).toMatchObject([{ tokens, cacheReadTokens: 7 * answerUsage.cacheRead, cost }]);
    expect((await desk.lull('logs', 'als-1')).stdout).toMatch(/\$ .*sh check.sh.*\n.* checked\n[\s\S]*That is all/);
    expect(desk.factoryProcesses()).toEqual([]);
  });

  test('is cut off at its token limit, resumes within the session only, and is charged for each answer once', async () => {
    const endless = () => ({ run: 'sh check.sh' });
    const answer = (request) => (request.prompt.includes('goal is new') ? endless : steps('lull report wait'))(request);
    const { desk, model } = await openAgent(adapter, answer, { role: 'turn_tokens = 300', tool: 'gate = sh check.sh' });
    await desk.json('start');
    await untilState(desk, 'grace');
    await desk.json('stop');
    await desk.json('goal', 'resume', 'als-1');
    await desk.json('start');
    await untilState(desk, 'grace');
    expect(model.requests.slice(-5).map(({ prompts }) => prompts.length)).toEqual([1, 2, 2, 1, 1]);
    const ledger = await ledgerOf(desk);
    const whole = { outcome: 'completed', tokens: 2 * answerTokens };
    expect(ledger).toMatchObject([
      { reason: 'start', outcome: 'token-limit' },
      { reason: 'continue', ...whole },
      { reason: 'resume', ...whole },
    ]);
    expect(ledger[0].tokens).toBeGreaterThan(300);
    expect(ledger[0].tokens).toBeLessThanOrEqual((model.requests.length - 4) * answerTokens);
    expect(ledger[1].cost ?? 0).toBeCloseTo(ledger[2].cost ?? 0, 6);
  });

  test('parks its role when the login fails, pauses it at a rate limit, and neither costs the goal a turn', async () => {
    const denied = refusal(401, { type: 'authentication_error', message: `Incorrect API key provided: ${apiKey}` });
    const { desk, model } = await openAgent(adapter, () => denied);
    await desk.json('start');
    await untilState(desk, 'grace');
    expect((await desk.status()).parked).toEqual([{ id: 'als-1', detail: expect.stringContaining('cannot log in') }]);
    expect((await desk.run('grep', ['-rl', apiKey, desk.paths.state, desk.env.XDG_RUNTIME_DIR])).stdout).toBe('');

    model.answer = () => limitUntil[adapter](Math.ceil(Date.now() / 1000) + 1200);
    // Only a subscription is told its reset.
    desk.write('agent.env', desk.read('agent.env').replace('ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'));
    await desk.json('esps', 'on');
    await expect.poll(async () => sourceOf(await desk.status(), 'deadlines').verdict).toBe('busy');
    expect(sourceOf(await desk.status(), 'deadlines').items[0].detail).toMatch(/goes on in (18|19|20|21) min/);
    expect(await ledgerOf(desk)).toMatchObject(
      ['login', 'rate-limit'].map((outcome) => ({ outcome, reason: 'start' })),
    );
    expect(await desk.json('goal', 'show', 'als-1')).toMatchObject({ state: 'active', turns: 0 });
  });
});
