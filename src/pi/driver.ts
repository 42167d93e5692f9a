// Follows one pi session. It decides nothing: lull says when to prompt, and this sends the prompt and tells the end.
import pLimit from 'p-limit';
import type { Usage } from '../agents/adapter.ts';
import { failureOf } from '../agents/failure.ts';
import { type PiMessage, usageOfPi } from '../agents/pi.ts';
import { sumUsage } from '../agents/usage.ts';
import { messageOf } from '../base/errors.ts';
import { timerMs } from '../base/time.ts';
import type { Report } from '../goals/machine.ts';
import { callLull } from './call.ts';
import type { PiApi, PiContext } from './host.ts';
import { type PiAction, type PiEnding, type PiReply, reportTool } from './protocol.ts';

/** Marks a session that has had a goal. Any other session costs no call to lull. */
const marker = 'lull-goal';

/** pi tries a failed request again by itself, after at most 8 s by default, and does not tell an extension so. */
const retryPatienceMs = 10_000;

interface Turn {
  id: number;
  usage: Usage | null;
  usedTools: boolean;
  last?: PiMessage;
}

function endingOf({ last }: Turn): Pick<PiEnding, 'outcome' | 'detail' | 'pause'> {
  if (last?.stopReason === 'aborted') return { outcome: 'interrupted', pause: true };
  if (last?.stopReason !== 'error') return { outcome: 'completed', pause: false };
  const { kind, detail } = failureOf(last.errorMessage ?? 'the request failed');
  return { outcome: kind, detail, pause: true };
}

export class Driver {
  readonly #pi: PiApi;
  readonly #context: PiContext;
  /** Calls to lull go one at a time, so that doubled events cannot make two turns. */
  readonly #inTurn = pLimit(1);
  #goal: string | undefined;
  #fence: string | undefined;
  #turn: Turn | undefined;
  #wake: NodeJS.Timeout | undefined;
  #patience: NodeJS.Timeout | undefined;
  #closed = false;
  #compacting = false;
  /** lull could not store a turn's end, so it takes that turn to be running. */
  #owesEnding = false;

  constructor(pi: PiApi, context: PiContext) {
    this.#pi = pi;
    this.#context = context;
  }

  open(): Promise<unknown> | undefined {
    return this.#isMarked() ? this.#tell({ kind: 'open' }) : undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const timer of [this.#wake, this.#patience]) clearTimeout(timer);
    await this.#inTurn(() => {});
    await this.#settle({ outcome: 'interrupted', pause: false });
  }

  async command(action: PiAction): Promise<void> {
    const { model, modelRegistry, ui } = this.#context;
    if (action.kind === 'set' && !this.#isMarked()) this.#pi.appendEntry(marker);
    if (action.kind === 'set' && !(model && modelRegistry.hasConfiguredAuth(model)))
      ui.notify('pi has no model to prompt. Use /login and /model, then /goal resume.', 'warning');
    this.#compacting = false;
    if (this.#owesEnding) this.#owesEnding = !(await this.#tell({ kind: 'open' }));
    await this.#tell(action);
    if (action.kind !== 'set' && action.kind !== 'clear') return;
    // The turn of a goal that is gone must not hold up the next one.
    if (this.#turn && this.#fence !== this.#goal && !this.#context.isIdle()) this.#context.abort();
  }

  async report(report: Report): Promise<string> {
    return (await this.#ask({ kind: 'report', goal: this.#fence, report })).text ?? '';
  }

  runBegan(): void {
    clearTimeout(this.#patience);
    this.#compacting = false;
    if (!this.#turn) this.#fence = this.#goal;
  }

  toolBegan(name: string): void {
    if (this.#turn && name !== reportTool) this.#turn.usedTools = true;
  }

  messageEnded(message: PiMessage): void {
    if (!this.#turn || message.role !== 'assistant') return;
    this.#turn.usage = sumUsage([this.#turn.usage, usageOfPi(message)]);
    this.#turn.last = message;
  }

  runEnded(): void {
    const turn = this.#turn;
    if (!turn) this.#look();
    // An end that comes before any answer is that of an earlier run, told twice.
    if (!turn?.last) return;
    clearTimeout(this.#patience);
    const settle = (): void => void this.#settle(endingOf(turn));
    if (turn.last.stopReason === 'error') this.#patience = setTimeout(settle, retryPatienceMs).unref();
    else settle();
  }

  compacts(isUnderWay: boolean): void {
    this.#compacting = isUnderWay;
    if (!isUnderWay) this.#look();
  }

  #isMarked(): boolean {
    return this.#context.sessionManager.getEntries().some(({ customType }) => customType === marker);
  }

  #isReady(): boolean {
    if (this.#closed || this.#turn || this.#compacting) return false;
    const { model, modelRegistry } = this.#context;
    const hasModel = model !== undefined && modelRegistry.hasConfiguredAuth(model);
    return hasModel && this.#context.isIdle() && !this.#context.hasPendingMessages();
  }

  #look(): void {
    if (this.#goal && !this.#closed) void this.#tell({ kind: 'look' });
  }

  async #settle(end: Pick<PiEnding, 'outcome' | 'detail' | 'pause'>): Promise<void> {
    if (!this.#turn) return;
    const { id, usage, usedTools } = this.#turn;
    this.#turn = undefined;
    this.#owesEnding = !(await this.#tell({ kind: 'settle', turn: id, ending: { ...end, usage, usedTools } }));
  }

  /** As `#ask`, but what comes of it goes to the person. Returns whether lull answered. */
  async #tell(action: PiAction): Promise<boolean> {
    const notify: PiContext['ui']['notify'] = (...given) => {
      if (!this.#closed) this.#context.ui.notify(...given);
    };
    try {
      const { text } = await this.#ask(action);
      if (text) notify(text, 'info');
      return true;
    } catch (error) {
      notify(messageOf(error), 'error');
      return false;
    }
  }

  #ask(action: PiAction): Promise<PiReply> {
    const { cwd, sessionManager } = this.#context;
    const session = sessionManager.getSessionId();
    return this.#inTurn(async () => {
      // pi counts as busy until the handlers of its last event have returned.
      await new Promise(setImmediate);
      const reply = await callLull({ session, cwd, ready: this.#isReady(), action });
      if (reply.prompt && !this.#isReady()) {
        // The person got in first. The end of their run asks again.
        const ending = { outcome: 'unsent', usage: null, usedTools: false, pause: false } as const;
        const action = { kind: 'settle', turn: reply.prompt.turn, ending } as const;
        return this.#follow({ ...(await callLull({ session, cwd, ready: false, action })), text: reply.text });
      }
      return this.#follow(reply);
    });
  }

  #follow(reply: PiReply): PiReply {
    if (this.#closed) return reply;
    const { goal, footer, prompt, wakeAt } = reply;
    this.#goal = goal;
    this.#context.ui.setStatus(marker, footer);
    clearTimeout(this.#wake);
    if (wakeAt !== undefined) this.#wake = setTimeout(() => this.#look(), timerMs(wakeAt - Date.now())).unref();
    if (prompt) {
      this.#turn = { id: prompt.turn, usage: null, usedTools: false };
      this.#fence = goal;
      this.#pi.sendUserMessage(prompt.text);
    }
    return reply;
  }
}
