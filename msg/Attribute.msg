string name                    # as in the model's taxonomy: colour, facing, state, ...
string value                   # "unknown" when the model is unsure or the result is too old
float32 confidence             # 0 to 1
builtin_interfaces/Time stamp  # of the newest frame that the value rests on
