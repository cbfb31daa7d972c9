#!/bin/sh
# Stands in for claude and codex. It answers the engine's probes, and runs the first line of any
# other prompt as a shell command. The models that were probed are listed in $HOME/probed.
for prompt; do
  [ "${option-}" = --model ] && model=$prompt
  option=$prompt
done
case "$1 $2 $prompt" in
  "auth status "* | "login status "*) ;;
  *RELAYFLOWS_MODEL_READY*) echo "$model" >>"$HOME/probed" && echo RELAYFLOWS_MODEL_READY ;;
  *) eval "${prompt%%
*}" ;;
esac
