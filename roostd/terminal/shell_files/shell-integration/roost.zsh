# roostd's zsh integration. Each of cwd, title, marks, prompt and ssh-env is on unless
# ROOST_SHELL_FEATURES lists it as no-NAME.
#
# roostd loads it by itself where it can. An rc file may source it too, any number of times.

if [[ ! -o interactive || -z ${ROOST_TAB_ID-}${__roost_starting-} ]]; then builtin return 0; fi
if builtin typeset -f __roost_before_prompt >/dev/null; then builtin return 0; fi

__roost_has_feature() {
    [[ ,${${ROOST_SHELL_FEATURES-}// /}, != *,no-$1,* ]]
}

__roost_report_command() {
    builtin emulate -L zsh -o extended_glob -o no_multibyte
    builtin local line=$1 word shadowed MATCH MBEGIN MEND
    if ((${#line} > 16384)); then line=; fi
    for word in ${(Q)${(z)line}}; do
        # Our own `ssh` is not a wrapper of the user's.
        if ((${+aliases[$word]} || ${+galiases[$word]})) ||
            [[ ${+functions[$word]} == 1 && ${functions[$word]} != *roostd-ssh-env* ]]; then
            shadowed+=" ${word//[^[:alnum:]_.-]/}"
        fi
    done
    builtin printf '\e]7770;%s;1;%s;%s;%s\a' "$__roost_key" "$shadowed" \
        "${PATH//(#m)[%;$'\x01'-$'\x1f\x7f']/%${(l:2::0:)$(([##16] #MATCH))}}" \
        "${line//(#m)[%$'\x01'-$'\x1f\x7f']/%${(l:2::0:)$(([##16] #MATCH))}}"
}

__roost_report_title() {
    builtin emulate -L zsh
    builtin local title=$PWD home=${HOME%/}
    if [[ -n $home && $title/ == "$home"/* ]]; then title="~${title#"$home"}"; fi
    builtin printf '\e]0;%s\a' "${title//[[:cntrl:]]/?}"
}

__roost_before_command() {
    builtin emulate -L zsh
    __roost_add_hooks
    if __roost_has_feature marks; then
        # Only a shell that roostd started has a key, and a report without one is not believed.
        if [[ -n ${__roost_key-} ]]; then __roost_report_command "${1:-$3}" >&2; fi
        builtin printf '\e]133;C\a' >&2
    fi
}

# zsh gives each hook, and the prompt, the command's own `$?`.
__roost_before_prompt() {
    builtin local exit_status=$? MATCH MBEGIN MEND
    builtin emulate -L zsh -o extended_glob -o no_multibyte
    __roost_add_hooks
    if __roost_has_feature marks; then
        builtin printf '\e]133;D;%s\a' $exit_status >&2
    fi
    if __roost_has_feature cwd; then
        builtin printf '\e]7;file://%s%s\a' "${HOST-}" \
            "${PWD//(#m)[%$'\x01'-$'\x1f\x7f']/%${(l:2::0:)$(([##16] #MATCH))}}" >&2
    fi
    if __roost_has_feature title; then __roost_report_title >&2; fi
}

# Each hook calls this too, to put the other back after `source ~/.zshrc` has assigned its array.
__roost_add_hooks() {
    builtin emulate -L zsh
    builtin typeset -ga precmd_functions preexec_functions
    if ((!${preexec_functions[(Ie)__roost_before_command]})); then
        preexec_functions+=(__roost_before_command)
    fi
    if ((!${precmd_functions[(Ie)__roost_before_prompt]})); then
        precmd_functions+=(__roost_before_prompt)
    fi
}

__roost_supply_defaults() {
    builtin emulate -L zsh
    if __roost_has_feature prompt && [[ -z $PS1 || $PS1 == '%m%# ' ]]; then
        PS1='%F{blue}%~%f %(!.#.$) '
    fi
    if __roost_has_feature ssh-env && ((!${+functions[ssh]})); then
        # It calls nothing else of ours, since agents copy the user's functions to their shells.
        function ssh {
            builtin : roostd-ssh-env
            builtin command ssh \
                -o 'SendEnv COLORTERM TERM_PROGRAM TERM_PROGRAM_VERSION FORCE_HYPERLINK' "$@"
        }
    fi
}

# .zshrc may assign precmd_functions, and so drop a hook added now. A timed event is out of its
# reach, and one that is already due runs just before the next prompt.
if builtin zmodload zsh/sched 2>/dev/null; then
    builtin sched +0 __roost_before_prompt
    if [[ -n ${__roost_starting-} ]]; then
        builtin sched +0 __roost_supply_defaults  # Once the user's files have had their say.
    else
        __roost_supply_defaults
    fi
else
    __roost_add_hooks
    __roost_supply_defaults
fi
