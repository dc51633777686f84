handoff_id: prices-week-52
goal: Обновить цены в каталоге на следующую неделю
done_when: В каталоге стоят цены из прайс-листа поставщика
current_state: Цены 212 товаров обновлены. Ещё у 3 цена падает больше чем вдвое, они не тронуты.
reason:
  code: approval_required
  summary: Снижение цены больше чем на 50% должен одобрить человек
  evidence: В прайс-листе у артикулов K-17, K-18 и K-19 цена 49 ₽ вместо 490 ₽
actions:
  - {step: 1, action: Прочитать прайс-лист, result: success, changed_state: false}
  - {step: 2, action: Обновить цены 212 товаров, result: success, changed_state: true}
next_steps:
  - Сверить цены K-17, K-18 и K-19 с договором поставки; ожидается 490 ₽
verification: Открыть три артикула в каталоге и сравнить цену с договором
do_not_repeat:
  - Не загружать прайс-лист заново целиком
