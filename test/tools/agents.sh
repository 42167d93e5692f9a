# The three agent CLIs, from their makers' own npm packages.
agents=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @mariozechner/pi-coding-agent@0.73.1)
if [ "$(cat .tools/agents/installed 2>/dev/null)" != "${agents[*]}" ]; then
  echo "Installing: ${agents[*]}" >&2
  mkdir -p .tools/agents .tools/bin
  npm install --prefix .tools/agents --save-exact --no-audit --no-fund "${agents[@]}" >&2
  for name in claude codex pi; do ln -sf "../agents/node_modules/.bin/$name" ".tools/bin/$name"; done
  echo "${agents[*]}" >.tools/agents/installed
fi
