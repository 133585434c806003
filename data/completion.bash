# shellcheck shell=bash
# Completion for quantscope and quantscope-cli. The commands and options come from their --help.

# _quantscope_files WORD [SUFFIX]
_quantscope_files() {
  compopt -o filenames 2>/dev/null
  mapfile -t COMPREPLY < <(
    compgen -d -- "$1"
    compgen -f -X "!*${2-}" -- "$1"
  )
}

_quantscope() {
  local program=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} command=() words
  local previous=${COMP_WORDS[COMP_CWORD - 1]}

  # Bash splits --option=value into three words.
  if [[ $word == = ]]; then
    word=
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  if [[ $program == *-cli ]] && ((COMP_CWORD == 1)); then
    words="--help --version $(LC_ALL=C "$program" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')"
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
    return
  fi
  [[ $program != *-cli ]] || command=("${COMP_WORDS[1]}")

  local options value
  options=$(LC_ALL=C "$program" "${command[@]}" --help 2>/dev/null |
    sed -En 's/^  (-., )?(--[^ ]*).*/\2/p')
  [[ $previous != -o ]] || previous=--output
  value=$(awk -F= -v option="$previous" '$1 == option { print $2 }' <<<"$options")

  case $value in
    FILE | PATH) _quantscope_files "$word" ;;
    COMMAND) mapfile -t COMPREPLY < <(compgen -c -- "$word" | sort -u) ;;
    MODEL) _quantscope_files "$word" .onnx ;;
    '')
      if [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(cut -d= -f1 <<<"$options")" -- "$word")
      else
        _quantscope_files "$word" .onnx
      fi
      ;;
    # In a list of values, those with capitals are placeholders.
    *) mapfile -t COMPREPLY < <(compgen -W "${value//|/ }" -X '*[[:upper:]]*' -- "$word") ;;
  esac
}

complete -F _quantscope quantscope quantscope-cli
