#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numeric>

#include "tests/hipblas/routines.h"

namespace ptxd::test_hipblas {
namespace {

using enum Type;

double Magnitude(Value x) { return std::abs(x.real()) + std::abs(x.imag()); }

// The routines of one vector take it to be empty unless its increment is positive.
Stored Forwards(Type type, Data x, Size n, Size inc) {
  return Stored::Vector(type, x, inc > 0 ? n : 0, inc);
}

void RequireTypes(std::array<Type, 3> given, std::initializer_list<std::array<Type, 3>> known) {
  Require(std::ranges::find(known, given) != known.end(), kNotSupported);
}

void Reduce(const Call& call, const Stored& x, Data result, Type type,
            double (*add)(double, Value)) {
  call.UseWorkspace();
  call.Produce(result, [=] {
    const Dense values = x.Read();
    Store(type, result, 0, std::accumulate(values.values.begin(), values.values.end(), 0.0, add));
  });
}

// (x, y) becomes (h[0] x + h[2] y, h[1] x + h[3] y).
void Mix(const Call& call, Type type, Size n, Data x, Size incx, Data y, Size incy,
         const std::function<std::array<Value, 4>()>& matrix) {
  const Stored first = Stored::Vector(type, x, n, incx);
  const Stored second = Stored::Vector(type, y, n, incy);
  call.Enqueue([=] {
    const std::array<Value, 4> h = matrix();
    const Dense u = first.Read();
    const Dense v = second.Read();
    first.Write(h[0] * u + h[2] * v);
    second.Write(h[1] * u + h[3] * v);
  });
}

void Rotate(const Call& call, Type type, Size n, Data x, Size incx, Data y, Size incy,
            const Scalar& c, const Scalar& s) {
  Mix(call, type, n, x, incx, y, incy,
      [=]() -> std::array<Value, 4> { return {c().real(), -std::conj(s()), s(), c().real()}; });
}

}  // namespace

void Nrm2(const Call& call, Size n, Data x, Size incx, Data result) {
  Nrm2Ex(call, n, x, call.type, incx, result, RealOf(call.type), RealOf(call.type));
}

void Nrm2Ex(const Call& call, Size n, Data x, Type tx, Size incx, Data result, Type tr,
            Type execution) {
  RequireTypes(
      {tx, tr, execution},
      {{kH, kH, kS}, {kB, kB, kS}, {kS, kS, kS}, {kD, kD, kD}, {kC, kS, kS}, {kZ, kD, kD}});
  Reduce(call, Forwards(tx, x, n, incx), result, tr,
         [](double norm, Value v) { return std::hypot(norm, std::abs(v)); });
}

void Asum(const Call& call, Size n, Data x, Size incx, Data result) {
  Reduce(call, Forwards(call.type, x, n, incx), result, RealOf(call.type),
         [](double sum, Value v) { return sum + Magnitude(v); });
}

void Amax(const Call& call, Size n, Data x, Size incx, void* result) {
  call.UseWorkspace();
  call.Produce(result, [=, vector = Forwards(call.type, x, n, incx), sign = call.variant ? -1 : 1,
                        wide = call.wide] {
    const std::vector<Value> values = vector.Read().values;
    const auto best =
        std::ranges::max_element(values, {}, [&](Value v) { return sign * Magnitude(v); });
    const Size place = values.empty() ? 0 : best - values.begin() + 1;
    if (wide) {
      *static_cast<int64_t*>(result) = place;
    } else {
      *static_cast<int*>(result) = static_cast<int>(place);
    }
  });
}

void Dot(const Call& call, Size n, Data x, Size incx, Data y, Size incy, Data result) {
  DotEx(call, n, x, call.type, incx, y, call.type, incy, result, call.type, call.type);
}

void DotEx(const Call& call, Size n, Data x, Type tx, Size incx, Data y, Type ty, Size incy,
           Data result, Type tr, Type execution) {
  Require(tx == ty, kNotSupported);
  RequireTypes({tx, tr, execution}, {{kH, kH, kH},
                                     {kH, kH, kS},
                                     {kB, kB, kS},
                                     {kS, kS, kS},
                                     {kS, kD, kD},
                                     {kD, kD, kD},
                                     {kC, kC, kC},
                                     {kZ, kZ, kZ}});
  call.UseWorkspace();
  call.Produce(result, [=, op = call.variant ? Op::kC : Op::kT] {
    const Dense row = Apply(op, Stored::Vector(tx, x, n, incx).Read());
    Store(tr, result, 0, (row * Stored::Vector(ty, y, n, incy).Read())(0));
  });
}

void Scal(const Call& call, Size n, Data alpha, Data x, Size incx) {
  ScalEx(call, n, alpha, call.variant ? RealOf(call.type) : call.type, x, call.type, incx,
         call.type);
}

void ScalEx(const Call& call, Size n, Data alpha, Type ta, Data x, Type tx, Size incx,
            Type execution) {
  if (n <= 0 || incx <= 0) return;
  RequireTypes({ta, tx, execution}, {{kH, kH, kH},
                                     {kH, kH, kS},
                                     {kS, kH, kS},
                                     {kB, kB, kS},
                                     {kS, kB, kS},
                                     {kS, kS, kS},
                                     {kD, kD, kD},
                                     {kC, kC, kC},
                                     {kZ, kZ, kZ},
                                     {kS, kC, kC},
                                     {kD, kZ, kZ}});
  call.Enqueue([vector = Stored::Vector(tx, x, n, incx), factor = call.Read(alpha, ta)] {
    vector.Write(factor() * vector.Read());
  });
}

void Axpy(const Call& call, Size n, Data alpha, Data x, Size incx, Data y, Size incy) {
  AxpyEx(call, n, alpha, call.type, x, call.type, incx, y, call.type, incy, call.type);
}

void AxpyEx(const Call& call, Size n, Data alpha, Type ta, Data x, Type tx, Size incx, Data y,
            Type ty, Size incy, Type execution) {
  if (n <= 0) return;
  Require(tx == ty, kNotSupported);
  RequireTypes({ta, tx, execution}, {{kH, kH, kH},
                                     {kH, kH, kS},
                                     {kS, kH, kS},
                                     {kB, kB, kS},
                                     {kS, kB, kS},
                                     {kS, kS, kS},
                                     {kD, kD, kD},
                                     {kC, kC, kC},
                                     {kZ, kZ, kZ}});
  call.Accumulate(Stored::Vector(ty, y, n, incy), call.Read(alpha, ta), Constant(1),
                  [=](Size) { return Stored::Vector(tx, x, n, incx).Read(); });
}

void Copy(const Call& call, Size n, Data x, Size incx, Data y, Size incy) {
  call.Enqueue([from = Stored::Vector(call.type, x, n, incx),
                to = Stored::Vector(call.type, y, n, incy), swap = call.variant] {
    const Dense values = from.Read();
    if (swap) from.Write(to.Read());
    to.Write(values);
  });
}

void Rot(const Call& call, Size n, Data x, Size incx, Data y, Size incy, Data c, Data s) {
  if (n <= 0) return;
  const Type real = RealOf(call.type);
  Rotate(call, call.type, n, x, incx, y, incy, call.Read(c, real),
         call.Read(s, call.variant ? real : call.type));
}

void RotEx(const Call& call, Size n, Data x, Type tx, Size incx, Data y, Type ty, Size incy, Data c,
           Data s, Type tc, Type execution) {
  if (n <= 0) return;
  Require(tx == ty, kNotSupported);
  RequireTypes({tx, tc, execution}, {{kH, kH, kS},
                                     {kB, kB, kS},
                                     {kS, kS, kS},
                                     {kD, kD, kD},
                                     {kC, kC, kC},
                                     {kC, kS, kC},
                                     {kZ, kZ, kZ},
                                     {kZ, kD, kZ}});
  Rotate(call, tx, n, x, incx, y, incy, call.Read(c, tc), call.Read(s, tc));
}

void Rotm(const Call& call, Size n, Data x, Size incx, Data y, Size incy, Data param) {
  if (n <= 0) return;
  std::array<Scalar, 5> p;
  const size_t size = call.type == kS ? sizeof(float) : sizeof(double);
  for (size_t i = 0; i < p.size(); ++i)
    p[i] = call.Read(static_cast<const char*>(param) + i * size);
  Mix(call, call.type, n, x, incx, y, incy, [p]() -> std::array<Value, 4> {
    const double flag = p[0]().real();
    if (flag == -2) return {1, 0, 0, 1};
    if (flag == 0) return {1, p[2](), p[3](), 1};
    if (flag > 0) return {p[1](), -1, 1, p[4]()};
    return {p[1](), p[2](), p[3](), p[4]()};
  });
}

void Rotg(const Call& call, Data a, Data b, Data c, Data s) {
  call.Produce(a, [=, type = call.type] {
    const Value x = Load(type, a);
    const Value y = Load(type, b);
    const double norm = std::hypot(std::abs(x), std::abs(y));
    const Value lead = IsComplex(type) || std::abs(x) > std::abs(y) ? x : y;
    const Value r = lead == 0.0 ? y : lead / std::abs(lead) * norm;
    const double cosine = lead != 0.0 ? (x / r).real() : IsComplex(type) ? 0 : 1;
    const Value sine = lead != 0.0 ? std::conj(y / r) : IsComplex(type) ? 1 : 0;
    Store(type, a, 0, r);
    Store(RealOf(type), c, 0, cosine);
    Store(type, s, 0, sine);
    if (!IsComplex(type))
      Store(type, b, 0, lead == x && x != y ? sine : norm == 0 ? 0 : cosine != 0 ? 1 / cosine : 1);
  });
}

// Without the rescaling of extreme weights, which changes the form of H and not its effect.
void Rotmg(const Call& call, Data d1, Data d2, Data x1, Data y1, Data param) {
  call.Produce(param, [=, type = call.type] {
    const auto get = [&](Data data) { return Load(type, data).real(); };
    const double w1 = get(d1), w2 = get(d2), x = get(x1), y = get(y1);
    const auto finish = [&](double flag, std::array<double, 3> results) {
      Store(type, param, 0, flag);
      Store(type, d1, 0, results[0]);
      Store(type, d2, 0, results[1]);
      Store(type, x1, 0, results[2]);
    };
    const bool first_leads = std::abs(w1 * x * x) > std::abs(w2 * y * y);
    if (w1 >= 0 && w2 * y == 0) return finish(-2, {w1, w2, x});
    if (w1 < 0 || (!first_leads && w2 < 0)) {
      for (int i = 1; i < 5; ++i) Store(type, param, i, 0);
      return finish(-1, {});
    }
    if (first_leads) {
      const double u = 1 + w2 * y * y / (w1 * x * x);
      Store(type, param, 2, -y / x);
      Store(type, param, 3, w2 * y / (w1 * x));
      return finish(0, {w1 / u, w2 / u, x * u});
    }
    const double u = 1 + w1 * x * x / (w2 * y * y);
    Store(type, param, 1, w1 * x / (w2 * y));
    Store(type, param, 4, x / y);
    finish(1, {w2 / u, w1 / u, y * u});
  });
}

}  // namespace ptxd::test_hipblas
