"""The checks of a masked component: the rules of its shares, and every probe on a small one."""
