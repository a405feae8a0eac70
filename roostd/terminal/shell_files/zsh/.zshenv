# Loads shell-integration/roost.zsh ahead of the user's start-up files.
#
# roostd points ZDOTDIR here. Once it is put back, zsh finds the user's other files by itself.

typeset -g __roost_key=${_ROOST_KEY-} __roost_starting=1
builtin unset _ROOST_KEY

# Before the user's files run, so that their aliases do not reach our functions.
builtin source "${ZDOTDIR%/*}/shell-integration/roost.zsh"
builtin unset __roost_starting

if [[ -n ${_ROOST_USER_ZDOTDIR+set} ]]; then
    ZDOTDIR=$_ROOST_USER_ZDOTDIR
    builtin unset _ROOST_USER_ZDOTDIR
else
    builtin unset ZDOTDIR
fi

if [[ -r ${ZDOTDIR-$HOME}/.zshenv ]]; then
    builtin source "${ZDOTDIR-$HOME}/.zshenv"
fi
