// A desk whose role runs a real agent CLI against the fake model, with update checks and telemetry off.
import { expect, onTestFinished } from 'vitest';
import { openDesk } from '../support/desk.ts';
import { startModel } from './fake-model.ts';

export const adapters = ['claude', 'codex', 'pi'];
export const apiKey = 'sk-fake-0123456789abcdef';

/** Each writes the CLI's own settings, and returns the role's model and variables. */
export const setUp = {
  claude: (_desk, url) => ({
    model: 'claude-sonnet-4-5',
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: apiKey,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_AUTOUPDATER: '1',
      DISABLE_TELEMETRY: '1',
    },
  }),
  codex(desk, url) {
    desk.write(
      '.codex/config.toml',
      `model_provider = "fake"\ncheck_for_update_on_startup = false
[analytics]\nenabled = false\n[feedback]\nenabled = false\n[features]\nplugins = false
[sandbox_workspace_write]\nexclude_slash_tmp = true
[model_providers.fake]\nname = "fake"\nbase_url = "${url}/v1"\nenv_key = "FAKE_API_KEY"
wire_api = "responses"\nsupports_websockets = false\n`,
    );
    return { model: 'fake', env: { FAKE_API_KEY: apiKey } };
  },
  pi(desk, url) {
    const models = [{ id: 'fake', cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 } }];
    const fake = { baseUrl: url, api: 'anthropic-messages', apiKey: '!printenv FAKE_API_KEY', models };
    desk.write('.pi/agent/models.json', JSON.stringify({ providers: { fake } }));
    desk.write(
      '.pi/agent/settings.json',
      JSON.stringify({ enableInstallTelemetry: false, retry: { baseDelayMs: 100 } }),
    );
    const quiet = { PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1', PI_TELEMETRY: '0' };
    return { model: 'fake/fake', env: { FAKE_API_KEY: apiKey, ...quiet } };
  },
};

/** Starts the fake model, and fails the test if a CLI tried to reach anything else. */
export async function openModel(answer) {
  const model = await startModel(answer);
  onTestFinished(() => {
    model.close();
    expect(model.strays).toEqual([]);
  });
  return Object.assign(model, { fence: { HTTP_PROXY: model.url, HTTPS_PROXY: model.url, NO_PROXY: '127.0.0.1' } });
}

/** `role` and `tool` are further lines of those sections, and `extra` further sections. */
export async function openAgent(adapter, answer, { grace = '1h', role = '', tool = 'gate = true', extra = '' } = {}) {
  const model = await openModel(answer);
  const desk = await openDesk();
  const own = setUp[adapter](desk, model.url);
  const variables = Object.entries({ ...own.env, ...model.fence }).map(([name, value]) => `${name}=${value}\n`);
  desk.write('agent.env', variables.join(''), 0o600);
  desk.configure(`[idle]\ngrace = ${grace}
[role.builder]\nadapter = ${adapter}\nmodel = ${own.model}\nenvironment_file = ~/agent.env\n${role}
[tool.als]\npath = ~/als\n${tool}\n${extra}`);
  await desk.json('install');
  await desk.repository('als', { 'check.sh': 'test -s LICENCE\n', 'setup.sh': 'echo ready\n' });
  await desk.json('tool', 'als', 'feature-request', 'Add a licence');
  return { desk, model };
}

export async function ledgerOf(desk) {
  return (await desk.json('usage')).prompts;
}
