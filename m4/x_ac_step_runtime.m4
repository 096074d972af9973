dnl Every slurmstepd loads the task plugin anew, and loading a shared libstdc++ takes about as long
dnl as all of the plugin's work. Sets STEP_RUNTIME_LIBS to a private copy where there is one.
AC_DEFUN([X_AC_STEP_RUNTIME], [
  AC_ARG_ENABLE([static-task-runtime],
    [AS_HELP_STRING([--disable-static-task-runtime], [link the task plugin with the shared libstdc++])])
  AC_MSG_CHECKING([whether the task plugin gets its own libstdc++])
  AS_IF([test "$enable_static_task_runtime" != no && test -z "$SANITIZER_FLAGS" &&
         test -f "`$CXX -print-file-name=libstdc++.a`"],
    [AC_MSG_RESULT([yes])
     STEP_RUNTIME_LIBS="-Wl,-Bstatic,-lstdc++,-Bdynamic,--gc-sections -Wc,-static-libgcc"],
    [AC_MSG_RESULT([no])
     STEP_RUNTIME_LIBS="-Wl,-lstdc++"])
  AC_SUBST([STEP_RUNTIME_LIBS])
])
