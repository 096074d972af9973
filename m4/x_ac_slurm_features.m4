dnl X_AC_SLURM_HAS(NAME, WORD, FILES, DESCRIPTION)
dnl Defines SLURM_HAS_<NAME> as 1 when WORD stands in one of FILES of Slurm's source, else as 0.
AC_DEFUN([X_AC_SLURM_HAS], [
  AC_MSG_CHECKING([whether Slurm has $2])
  AS_IF([(cd "$SLURM_SOURCE" && cat $3 2>/dev/null) | grep -qw -e '$2'],
    [slurm_has=1; AC_MSG_RESULT([yes])],
    [slurm_has=0; AC_MSG_RESULT([no])])
  AC_DEFINE_UNQUOTED([SLURM_HAS_$1], [$slurm_has], [$4])
])

dnl What differs between Slurm's releases. Only src/slurm/compat* may test these.
AC_DEFUN([X_AC_SLURM_FEATURES], [
  X_AC_SLURM_HAS([INTERFACES_DIR], [select_g_init], [src/interfaces/select.h],
    [Plugin interfaces live in src/interfaces.])
])
