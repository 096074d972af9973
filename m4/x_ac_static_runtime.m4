dnl X_AC_STATIC_RUNTIME(PLUGIN, VARIABLE, MORE-FLAGS) sets the variable to the flags that give the
dnl plugin a private libstdc++, where there is one. Loading the shared one takes each slurmstepd about
dnl as long as all of the task plugin's work, and takes more of slurmctld's memory than a ledger.
AC_DEFUN([X_AC_STATIC_RUNTIME], [
  AC_ARG_ENABLE([static-$1-runtime],
    [AS_HELP_STRING([--disable-static-$1-runtime], [link the $1 plugin with the shared libstdc++])])
  AC_MSG_CHECKING([whether the $1 plugin gets its own libstdc++])
  dnl By path, because the C compiler links the plugin and may be of another release than CXX.
  runtime_archive=`$CXX -print-file-name=libstdc++.a`
  AS_IF([test "$enable_static_$1_runtime" != no && test -z "$SANITIZER_FLAGS" &&
         test -f "$runtime_archive"],
    [AC_MSG_RESULT([yes])
     $2="-Wl,$runtime_archive,--gc-sections $3"],
    [AC_MSG_RESULT([no])
     $2="-Wl,`$CXX -print-file-name=libstdc++.so`"])
  AC_SUBST([$2])
])
