import { Argument, Command } from 'commander';
import { print } from '../terminal/screen.js';
import { complete, FILES } from './complete.js';

// Each script hands the words so far to `rebootq __complete`, so it never goes out of date.
const SCRIPTS: Record<string, string> = {
  bash: `_rebootq() {
  local line=\${COMP_LINE:0:COMP_POINT} words reply
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=('')
  COMPREPLY=()
  while IFS=$'\\t' read -r reply _; do
    if [[ $reply == ${FILES} ]]; then
      compopt -o default 2>/dev/null
    else
      COMPREPLY+=("$reply")
    fi
  done < <(rebootq __complete -- "\${words[@]:1}" 2>/dev/null)
}
complete -F _rebootq rebootq`,

  zsh: `#compdef rebootq
_rebootq() {
  local -a replies
  replies=(\${(f)"$(rebootq __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $replies[1] == ${FILES} ]]; then
    _files
  else
    replies=("\${(@)replies/$'\\t'/:}")
    _describe rebootq replies
  fi
}
if [[ $funcstack[1] == _rebootq ]]; then _rebootq "$@"; else compdef _rebootq rebootq; fi`,

  fish: `function __rebootq_complete
  set -l words (commandline -opc)
  set -l word (commandline -ct)
  set -l replies (rebootq __complete -- $words[2..] "$word" 2>/dev/null)
  if test "$replies[1]" = ${FILES}
    __fish_complete_path "$word"
  else
    string join \\n -- $replies
  end
end
complete -c rebootq -f -a '(__rebootq_complete)'`,
};

/** `rebootq completion`. */
export function completionCommand(): Command {
  return new Command('completion')
    .description('Print a script that completes commands in a shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      `
Add one of these to the shell's start-up file:
  source <(rebootq completion bash)
  source <(rebootq completion zsh)
  rebootq completion fish | source`,
    )
    .action((shell: string) => print([SCRIPTS[shell] ?? '']));
}

/** What the scripts call. It is not for people. */
export function completeCommand(): Command {
  return new Command('__complete')
    .argument('[word...]')
    .action(async (words: string[], _: unknown, command: Command) => {
      print(await complete(command.parent ?? command, words));
    });
}
