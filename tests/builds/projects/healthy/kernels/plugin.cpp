void launch(float *x);

void run_plugin(float *x) { launch(x); }
