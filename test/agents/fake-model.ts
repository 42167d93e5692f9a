// A model provider on loopback. It speaks Anthropic's Messages API and OpenAI's Responses API, and counts its requests.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** What every answer costs. */
export const answerUsage = { input: 100, output: 20, cacheRead: 1000 };
export const answerTokens = answerUsage.input + answerUsage.output;

function sendEvents(response, events) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}

function callOf(reply, tools) {
  const named = (pattern) => tools.find((name) => pattern.test(name));
  if (reply.tool) return { name: reply.tool, input: reply.input };
  if (reply.run && named(/^exec_command$/)) return { name: 'exec_command', input: { cmd: reply.run, login: false } };
  return reply.run && { name: named(/^bash$/i), input: { command: reply.run } };
}

const messagesApi = {
  history: (body) =>
    body.messages.flatMap(({ role, content }) =>
      (typeof content === 'string' ? [{ text: content }] : content).map((block) =>
        block.type === 'tool_result' ? { result: JSON.stringify(block.content) } : { [role]: block.text },
      ),
    ),
  events(id, body, reply, call) {
    const usage = { input_tokens: answerUsage.input, cache_read_input_tokens: answerUsage.cacheRead };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model, content: [] };
    const [block, delta] = call
      ? [
          { type: 'tool_use', id: `toolu_${id}`, name: call.name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text: reply.say },
        ];
    return [
      { type: 'message_start', message: { ...message, usage: { ...usage, output_tokens: 1 } } },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      {
        type: 'message_delta',
        delta: { stop_reason: call ? 'tool_use' : 'end_turn' },
        usage: { output_tokens: answerUsage.output },
      },
      { type: 'message_stop' },
    ];
  },
};

const responsesApi = {
  history: (body) =>
    body.input.flatMap((item) =>
      item.type?.endsWith('_output')
        ? [{ result: JSON.stringify(item.output) }]
        : (item.content ?? []).map((block) => ({ [item.role]: block.text })),
    ),
  events(id, _body, reply, call) {
    const item = call
      ? { type: 'function_call', call_id: `call_${id}`, name: call.name, arguments: JSON.stringify(call.input) }
      : { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text: reply.say }] };
    const { input, output, cacheRead } = answerUsage;
    const usage = {
      input_tokens: input + cacheRead,
      input_tokens_details: { cached_tokens: cacheRead },
      output_tokens: output,
      total_tokens: input + cacheRead + output,
    };
    return [
      { type: 'response.created', response: { id: `resp_${id}` } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: `resp_${id}`, usage } },
    ];
  },
};

/** `prompts` are lull's in this conversation, and `results` those of the tools that ran since the last of them. */
function describe(history) {
  const isPrompt = ({ user }) => user?.includes('# Why you are prompted');
  const results = history.slice(history.findLastIndex(isPrompt) + 1).flatMap(({ result }) => result ?? []);
  const prompts = history.filter(isPrompt).map(({ user }) => user);
  return { prompts, prompt: prompts.at(-1) ?? '', results };
}

/**
 * `answer` gets each request, and returns or resolves to `{ say }`, `{ run }` for a shell line, `{ tool, input }`, or
 * `{ status, error, headers }`.
 */
export async function startModel(answer) {
  const model = { answer, requests: [], strays: [], url: '', close: () => server.close().closeAllConnections() };
  const server = createServer(async (request, response) => {
    if (!request.url.startsWith('/')) model.strays.push(request.url);
    const api = { '/v1/messages': messagesApi, '/v1/responses': responsesApi }[request.url.split('?')[0]];
    if (!api) return response.writeHead(404).end();
    const body = JSON.parse(await text(request));
    const tools = (body.tools ?? []).map(({ name }) => name);
    const key = request.headers['x-api-key'] ?? request.headers.authorization?.replace('Bearer ', '');
    const seen = { ...describe(api.history(body)), tools, key, model: body.model, at: Date.now() };
    const id = model.requests.push(seen);
    const reply = await model.answer(seen);
    if (!reply.status) return sendEvents(response, api.events(id, body, reply, callOf(reply, tools)));
    response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
    response.end(JSON.stringify({ type: 'error', error: reply.error }));
  });
  // It is also the CLIs' proxy, and lets nothing through.
  server.on('connect', (request, socket) => {
    model.strays.push(request.url);
    socket.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}

export function refusal(status, error, headers = {}) {
  return { status, error, headers };
}

/** Answers with each step in turn, a string being a shell line, and then ends the turn. */
export function steps(...replies) {
  return ({ results }) => {
    const reply = replies[results.length] ?? { say: 'That is all.' };
    return typeof reply === 'string' ? { run: reply } : reply;
  };
}
