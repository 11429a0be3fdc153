// How a scatter joins a new value to the one that a place holds. ACTION is a kernels::Action.

#define REPLACE 0
#define SUM 1
#define PRODUCT 2
#define MINIMUM 3
#define MAXIMUM 4
#define GATHER 5
#define LOCATE 6

#define Value VALUE_TYPE(ELEMENT)

Value combine(Value held, Value next) {
  if (ACTION == SUM) return held + next;
  if (ACTION == PRODUCT) return held * next;
  if (ACTION == REPLACE) return next;
  if (is_nan(held)) return held;
  return is_nan(next) || (ACTION == MINIMUM ? next < held : next > held) ? next : held;
}
