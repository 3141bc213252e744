AC_INIT([plain], [1])
AM_INIT_AUTOMAKE([foreign])
AM_SILENT_RULES([yes])
AC_PROG_CC
LT_INIT
AC_CONFIG_FILES([Makefile lib/Makefile app/Makefile])
AC_OUTPUT
