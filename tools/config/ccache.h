// ccache always runs the preprocessor for a file that includes one which mentions __TIME__.
