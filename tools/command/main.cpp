#include "tools/command/commands.h"

int main(int argc, char** argv) { return tandem::command::execute(argc, argv); }
