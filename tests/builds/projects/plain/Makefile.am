SUBDIRS = lib app
